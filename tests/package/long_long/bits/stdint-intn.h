// Replaces glibc's header, so that int64_t is long long, as on macOS.
#pragma once

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
