/* Seats, leases, memory and forecasts. */
#include "tests/unit/daemon/fixture.h"
#include "tests/unit/daemon/simulation.h"

static simulated_frame *add(simulation *sim, uint32_t width, uint32_t height, uint32_t samples) {
    return simulation_add(sim, "ada", PRIORITY_NORMAL, width, height, samples);
}

static simulated_frame *add_sized(simulation *sim, const char *user, job_priority priority, double seconds,
                                  uint64_t bytes) {
    simulated_frame *frame = simulation_add_timed(sim, user, priority, seconds);
    frame->plan.scene_bytes[DEVICE_CUDA] = bytes;
    return frame;
}

static void eight_workers_stay_busy_on_one_uneven_frame(void **state) {
    (void)state;
    static const struct {
        uint32_t width, height, samples;
        double paths_per_second;
    } cases[] = {
        {1920, 1080, 16384, 0.75e9},
        {7680, 4320, 1024, 0.75e9},
        {7680, 4320, 64, 2.25e7}, /* One sample of the frame takes several leases. */
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        simulation *sim = simulation_new(8);
        sim->paths_per_second = cases[i].paths_per_second;
        add(sim, cases[i].width, cases[i].height, cases[i].samples);
        simulation_run_to_end(sim);
        double busy = sim->busy_seconds / (8 * sim->now);
        print_message("%ux%u: %.1f s, %.1f%% busy\n", cases[i].width, cases[i].height, sim->now, 100 * busy);
        assert_true(busy >= 0.9);
        simulation_free(sim);
    }
}

static void workers_share_a_large_frame_by_rows(void **state) {
    (void)state;
    static const struct {
        uint32_t workers, width, height, samples;
        double paths_per_second;
    } cases[] = {{64, 7680, 4320, 65536, 2e9}, {8, 3840, 2160, 16384, 2e9}, {4, 7680, 4320, 32, 2.25e7}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        simulation *sim = simulation_new(cases[i].workers);
        sim->paths_per_second = cases[i].paths_per_second;
        work_line line = {cases[i].width, cases[i].height, cases[i].samples, .is_banded = true};
        simulated_frame *frame = simulation_add_line(sim, "ada", PRIORITY_NORMAL, line);
        simulation_run_to_end(sim);
        double busy = sim->busy_seconds / (cases[i].workers * sim->now), films = (double)sim->rows_taken / line.height;
        print_message("%u workers: %.1f s, %.1f%% busy, %.1f films\n", cases[i].workers, sim->now, 100 * busy, films);
        assert_true(busy >= 0.9 && films < 4);
        assert_int_equal(frame->attempts, 2);
        simulation_free(sim);
    }
}

static void bands_go_on_after_halts_and_departures(void **state) {
    (void)state;
    simulation *sim = simulation_new(5);
    sim->paths_per_second = 2e7;
    simulated_frame *frame =
        simulation_add_line(sim, "ada", PRIORITY_NORMAL, (work_line){4001, 1001, 211, .is_banded = true});
    for (unsigned turn = 0; !frame->finished; turn++) {
        simulation_run_for(sim, 0.3 + turn % 5 * 0.4);
        frame->plan.halted |= turn % 3 == 0 && frame->plan.seats;
        sim->devices[turn % 5].usable = turn % 2;
    }
    assert_true(frame->attempts > 4);
    simulation_run_to_end(sim);
    simulation_free(sim);
}

static void eight_workers_stay_busy_on_short_frames_and_on_long_ones(void **state) {
    (void)state;
    static const work_line batches[] = {{640, 480, 16, .frames = 50000}, {1920, 1080, 8192, .frames = 16}};
    for (size_t i = 0; i < sizeof batches / sizeof *batches; i++) {
        simulation *sim = simulation_new(8);
        simulation_add_line(sim, "ada", PRIORITY_NORMAL, batches[i]);
        simulation_run_to_end(sim);
        assert_true(sim->busy_seconds / (8 * sim->now) >= 0.95);
        simulation_free(sim);
    }
}

static void a_seat_leaves_in_the_middle_of_a_long_frame_and_another_goes_on(void **state) {
    (void)state;
    simulation *sim = simulation_new(2);
    simulated_frame *batch =
        simulation_add_line(sim, "ada", PRIORITY_NORMAL, (work_line){1920, 1080, 8192, .frames = 3});
    simulation_run_for(sim, 5);
    assert_int_equal(batch->plan.seats, 2);
    sim->devices[1].usable = false;
    simulation_run_for(sim, 1);
    assert_int_equal(scheduler_seats_in_use(&sim->devices[1]), 0);
    simulation_run_to_end(sim);
    assert_int_equal(batch->attempts, 3);
    simulation_free(sim);
}

static void seats_share_one_round_at_a_time(void **state) {
    (void)state;
    simulation *sim = simulation_new(4);
    sim->paths_per_second = 0.75e9;
    simulated_frame *frame = add(sim, 1920, 1080, 65536);
    frame->plan.line.has_rounds = true;
    frame->plan.first_round_end = (uint64_t)1080 * round_end(0);
    while (!frame->finished) {
        simulation_step(sim);
        uint32_t round = 0;
        for (size_t i = 0; frame->plan.seats_taken > 1 && i < 4; i++) {
            for (unsigned k = 0; k < sim->devices[i].seats[0].leases; k++) {
                step_span lease = sim->seats[i][0].leases[k];
                round = round ? round : round_end(lease.begin / 1080);
                assert_true(round_end(lease.begin / 1080) == round && round_end((lease.end - 1) / 1080) == round);
            }
        }
    }
    simulation_run_to_end(sim);
    print_message("%u attempts, %.2f devices busy\n", frame->attempts, sim->busy_seconds / sim->now);
    assert_true(sim->busy_seconds / sim->now > 2.5);
    simulation_free(sim);
}

static void rounds_on_one_device_and_a_solo_frame_take_one_attempt_and_one_seat(void **state) {
    (void)state;
    for (size_t devices = 1; devices <= 2; devices++) {
        simulation *sim = simulation_new(devices);
        simulated_frame *frame = simulation_add_timed(sim, "ada", PRIORITY_NORMAL, 60);
        frame->plan.line.has_rounds = true;
        frame->plan.line.is_solo = devices > 1;
        frame->plan.first_round_end = (uint64_t)360 * round_end(0);
        simulation_run_to_end(sim);
        assert_int_equal(frame->attempts, 2); /* The second finds nothing left. */
        assert_true(sim->busy_seconds <= sim->now + 1e-6);
        simulation_free(sim);
    }
}

static void leases_last_about_a_quarter_of_a_second(void **state) {
    (void)state;
    for (int exponent = 7; exponent <= 10; exponent++) {
        simulation *sim = simulation_new(1);
        sim->paths_per_second = pow(10, exponent);
        add(sim, 1920, 1080, (uint32_t)(sim->paths_per_second / 2e4));
        simulation_run_to_end(sim);
        assert_float_equal(sim->now / (double)sim->lease_count, LEASE_SECONDS, LEASE_SECONDS / 2);
        simulation_free(sim);
    }
}

static void a_small_job_is_granted_and_closed_without_waiting_for_a_report(void **state) {
    (void)state;
    simulation *sim = simulation_new(8);
    add(sim, 512, 512, 128);
    simulation_decide(sim);
    assert_int_equal(sim->lease_count, 2);
    assert_int_equal(sim->seats[0][0].leases[0].end, 512 * 64);
    assert_true(sim->devices[0].seats[0].closed);
    simulation_free(sim);
}

static void every_step_is_granted_once_at_any_size(void **state) {
    (void)state;
    static const uint32_t sizes[][3] = {{1, 1, 1},       {1, 1, 1 << 20},  {127, 129, 4097},
                                        {1921, 1081, 7}, {16384, 1, 9999}, {1, 4320, 333}};
    simulation *sim = simulation_new(3);
    sim->paths_per_second = 1e7;
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        add(sim, sizes[i][0], sizes[i][1], sizes[i][2]);
    }
    simulation_run_to_end(sim);
    simulation_free(sim);
}

static void jobs_fill_devices_evenly_and_in_order(void **state) {
    (void)state;
    simulation *sim = simulation_new(3);
    sim->devices[1].usable = false;
    for (size_t count = 1; count <= 10; count++) {
        const simulated_frame *frame = add(sim, 1920, 1080, 1024);
        simulation_decide(sim);
        assert_int_equal(frame->plan.seats, count <= 8);
        assert_int_equal(scheduler_seats_in_use(&sim->devices[0]), fmin((double)(count + 1) / 2, 4));
    }
    assert_int_equal(scheduler_seats_in_use(&sim->devices[1]), 0);
    simulation_run_to_end(sim);
    assert_true(sim->frames[8].first_served <= sim->frames[9].first_served);
    simulation_free(sim);
}

static void a_frame_keeps_to_its_devices_and_to_one_model(void **state) {
    (void)state;
    simulation *sim = simulation_new(5);
    sim->devices[2].model = "B";
    add(sim, 1920, 1080, 4096)->plan.devices = 0x0e;
    unsigned used = 0;
    while (!sim->finished_count) {
        simulation_step(sim);
        for (unsigned i = 0; i < 5; i++) {
            used |= scheduler_seats_in_use(&sim->devices[i]) << i;
        }
    }
    assert_int_equal(used, 0x0a);
    simulation_free(sim);
}

static void suspects_are_kept_apart_and_do_not_hold_up_the_queue(void **state) {
    (void)state;
    static const struct {
        isolation_level isolation;
        unsigned seats;
    } cases[] = {{ISOLATION_SUSPECT, 1}, {ISOLATION_SUSPECT, 0}, {ISOLATION_NONE, 1}, {ISOLATION_ALONE, 0}};
    simulation *sim = simulation_new(1);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        add(sim, 1920, 1080, 256)->plan.isolation = cases[i].isolation;
        simulation_decide(sim);
        assert_int_equal(sim->frames[i].plan.seats, cases[i].seats);
    }
    const simulated_frame *endless = simulation_add_timed(sim, "bob", PRIORITY_NORMAL, 200);
    while (!sim->frames[3].finished) {
        simulation_step(sim);
        assert_true(sim->frames[3].plan.seats == 0 || scheduler_seats_in_use(&sim->devices[0]) == 1);
    }
    assert_true(sim->now < 15 && !endless->finished);
    simulation_free(sim);
}

static void the_jobs_of_a_drained_device_go_on_elsewhere(void **state) {
    (void)state;
    simulation *sim = simulation_new(2);
    for (int i = 0; i < 3; i++) {
        simulation_add_timed(sim, "ada", PRIORITY_NORMAL, 10);
    }
    simulation_run_for(sim, 3);
    sim->devices[0].usable = false;
    simulation_run_for(sim, 1.5);
    assert_int_equal(scheduler_seats_in_use(&sim->devices[0]), 0);
    assert_int_equal(scheduler_seats_in_use(&sim->devices[1]), 3);
    simulation_run_to_end(sim);
    simulation_free(sim);
}

static void a_large_job_waits_for_room_and_is_not_overtaken_for_ever(void **state) {
    (void)state;
    simulation *sim = simulation_new(1);
    for (int i = 0; i < 300; i++) {
        add_sized(sim, "bob", PRIORITY_NORMAL, 0.3, 20);
    }
    simulation_run_for(sim, 1);
    const simulated_frame *large = add_sized(sim, "ada", PRIORITY_NORMAL, 1, 90);
    simulation_decide(sim);
    assert_int_equal(large->plan.obstacle, OBSTACLE_ROOM);
    simulation_run_to_end(sim);
    assert_true(large->finished < 5);
    simulation_free(sim);
}

static void users_whose_jobs_do_not_fit_together_take_turns(void **state) {
    (void)state;
    simulation *sim = simulation_new(1);
    add_sized(sim, "ada", PRIORITY_NORMAL, 150, 70);
    add_sized(sim, "bob", PRIORITY_NORMAL, 150, 70);
    simulation_run_for(sim, 200);
    assert_float_equal(simulation_user_seconds(sim, "ada") / sim->now, 0.5, 0.05);
    assert_float_equal(simulation_user_seconds(sim, "bob") / sim->now, 0.5, 0.05);
    const simulated_frame *preview = add_sized(sim, "cy", PRIORITY_INTERACTIVE, 0.01, 70);
    simulation_run_to_end(sim);
    assert_true(preview->finished - preview->added < 1);
    simulation_free(sim);
}

static void short_jobs_get_their_share_of_room_and_no_more(void **state) {
    (void)state;
    static const char *const others[] = {"bob", "cy"};
    for (int run = 0; run < 12; run++) {
        job_priority priority = run % 2 ? PRIORITY_NORMAL : PRIORITY_INTERACTIVE;
        double seconds = (double[]){0.2, 0.7, 3}[run / 2 % 3];
        int other_count = 1 + run / 6;
        simulation *sim = simulation_new(1);
        sim->load_seconds = 0.01;
        for (int i = 0; i < other_count; i++) {
            add_sized(sim, others[i], PRIORITY_NORMAL, 400, 70);
        }
        for (int i = 0; i * seconds < 200; i++) {
            add_sized(sim, "ada", priority, seconds, 70);
        }
        simulation_run_for(sim, 300);
        double share = simulation_user_seconds(sim, "ada") / sim->busy_seconds;
        print_message("%s jobs of %.1f s among %d users: %.1f%%\n", job_priority_name(priority), seconds,
                      other_count + 1, 100 * share);
        assert_float_equal(share, 1.0 / (other_count + 1), 0.05);
        simulation_free(sim);
    }
}

static void a_small_preview_passes_while_its_user_keeps_another_waiting(void **state) {
    (void)state;
    simulation *sim = simulation_new(1);
    add_sized(sim, "ada", PRIORITY_NORMAL, 30, 70);
    simulation_decide(sim);
    add_sized(sim, "bob", PRIORITY_NORMAL, 30, 70);
    simulation_run_for(sim, 5);
    const simulated_frame *preview = add_sized(sim, "ada", PRIORITY_INTERACTIVE, 0.01, 10);
    simulation_decide(sim);
    assert_int_equal(preview->plan.seats, 1);
    simulation_free(sim);
}

static void a_background_job_makes_way_as_soon_as_any_other(void **state) {
    (void)state;
    simulation *sim = simulation_new(1);
    add_sized(sim, "bob", PRIORITY_BACKGROUND, 100, 70);
    add_sized(sim, "cy", PRIORITY_NORMAL, 100, 1);
    simulation_run_for(sim, 20);
    const simulated_frame *preview = add_sized(sim, "ada", PRIORITY_INTERACTIVE, 0.01, 70);
    simulation_run_for(sim, 1);
    assert_true(preview->finished > 0);
    simulation_free(sim);
}

static void jobs_that_wait_for_one_device_hold_up_none_on_another(void **state) {
    (void)state;
    for (int usable = 0; usable <= 1; usable++) {
        simulation *sim = simulation_new(2);
        sim->devices[1].usable = usable;
        for (int i = 0; i < 2 * FLOW_WINDOW; i++) {
            add_sized(sim, "ada", PRIORITY_NORMAL, 10, 70)->plan.devices = 2;
        }
        const simulated_frame *unbound = add_sized(sim, "ada", PRIORITY_NORMAL, 1, 10);
        simulation_decide(sim);
        assert_ptr_equal(sim->devices[0].seats[0].frame, &unbound->plan);
        simulation_free(sim);
    }
}

static void frames_of_one_scene_share_its_memory_and_others_keep_theirs(void **state) {
    (void)state;
    simulation *sim = simulation_new(1);
    sim->devices[0].room_bytes = 60;
    const simulated_frame *held_up = add_sized(sim, "ada", PRIORITY_NORMAL, 1, 70);
    for (int i = 0; i < 3; i++) {
        add_sized(sim, "ada", PRIORITY_NORMAL, 1, 50)->plan.scene = sim;
    }
    simulation_decide(sim);
    assert_int_equal(scheduler_seats_in_use(&sim->devices[0]), 3);
    simulation_run_for(sim, 10);
    assert_int_equal(held_up->plan.obstacle, OBSTACLE_FOREIGN_MEMORY);
    sim->devices[0].room_bytes = 100;
    simulation_run_to_end(sim);
    simulation_free(sim);
}

static void positions_follow_priority_and_arrival_and_estimates_hold(void **state) {
    (void)state;
    simulation *sim = simulation_new(1);
    simulated_frame *frames[40];
    for (int i = 0; i < 40; i++) {
        frames[i] = simulation_add_timed(sim, "ada", PRIORITY_NORMAL, 2);
    }
    simulated_frame *other = simulation_add_timed(sim, "bob", PRIORITY_NORMAL, 30);
    simulation_run_for(sim, 3);
    assert_int_equal(scheduler_forecast(&frames[3]->plan).position, 0);
    assert_int_equal(scheduler_forecast(&frames[39]->plan).position, 36);
    scheduler_move(&frames[10]->plan, &frames[10]->user->flows[PRIORITY_BACKGROUND]);
    assert_int_equal(scheduler_forecast(&frames[39]->plan).position, 35);
    assert_int_equal(scheduler_forecast(&frames[10]->plan).position, 36);
    scheduler_move(&frames[10]->plan, &frames[10]->user->flows[PRIORITY_NORMAL]);
    assert_int_equal(scheduler_forecast(&frames[10]->plan).position, 7);

    double waiting = scheduler_forecast(&frames[11]->plan).seconds;
    double running = scheduler_forecast(&other->plan).seconds;
    simulation_run_to_end(sim);
    assert_float_equal((frames[11]->finished - 3) / waiting, 1, 0.15);
    assert_float_equal((other->finished - 3) / running, 1, 0.15);
    simulation_free(sim);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_workers_stay_busy_on_one_uneven_frame),
        cmocka_unit_test(workers_share_a_large_frame_by_rows),
        cmocka_unit_test(bands_go_on_after_halts_and_departures),
        cmocka_unit_test(eight_workers_stay_busy_on_short_frames_and_on_long_ones),
        cmocka_unit_test(a_seat_leaves_in_the_middle_of_a_long_frame_and_another_goes_on),
        cmocka_unit_test(seats_share_one_round_at_a_time),
        cmocka_unit_test(rounds_on_one_device_and_a_solo_frame_take_one_attempt_and_one_seat),
        cmocka_unit_test(leases_last_about_a_quarter_of_a_second),
        cmocka_unit_test(a_small_job_is_granted_and_closed_without_waiting_for_a_report),
        cmocka_unit_test(every_step_is_granted_once_at_any_size),
        cmocka_unit_test(jobs_fill_devices_evenly_and_in_order),
        cmocka_unit_test(a_frame_keeps_to_its_devices_and_to_one_model),
        cmocka_unit_test(suspects_are_kept_apart_and_do_not_hold_up_the_queue),
        cmocka_unit_test(the_jobs_of_a_drained_device_go_on_elsewhere),
        cmocka_unit_test(a_large_job_waits_for_room_and_is_not_overtaken_for_ever),
        cmocka_unit_test(users_whose_jobs_do_not_fit_together_take_turns),
        cmocka_unit_test(short_jobs_get_their_share_of_room_and_no_more),
        cmocka_unit_test(a_small_preview_passes_while_its_user_keeps_another_waiting),
        cmocka_unit_test(a_background_job_makes_way_as_soon_as_any_other),
        cmocka_unit_test(jobs_that_wait_for_one_device_hold_up_none_on_another),
        cmocka_unit_test(frames_of_one_scene_share_its_memory_and_others_keep_theirs),
        cmocka_unit_test(positions_follow_priority_and_arrival_and_estimates_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
