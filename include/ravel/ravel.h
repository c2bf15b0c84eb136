#pragma once

#include <ravel/argument.h>
#include <ravel/array.h>
#include <ravel/control.h>
#include <ravel/describe.h>
#include <ravel/device.h>
#include <ravel/error.h>
#include <ravel/files.h>
#include <ravel/kernel.h>
#include <ravel/layout.h>
#include <ravel/math.h>
#include <ravel/options.h>
#include <ravel/parallel.h>
#include <ravel/result.h>
#include <ravel/type.h>
#include <ravel/value.h>
#include <ravel/view.h>
