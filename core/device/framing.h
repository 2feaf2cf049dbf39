/* Aims a job's camera at a flat scene. */
#pragma once

#include "core/film/results.h"
#include "core/flatten/scene_file.h"
#include "core/kernel/frame.h"
#include "core/scene/view.h"

frame_view frame_view_of(const scene_summary *scene, const job_view *view);
camera_facts camera_facts_of(const scene_summary *scene, const job_view *view);
/* For the frame's `fog`. */
enclosure camera_fog(const scene_file *file, vec3 position);
