// The whole library, except for the Eigen adapter in eigen.hpp.
#pragma once

#include <hastings/check/agreement.hpp>
#include <hastings/check/balance.hpp>
#include <hastings/check/existence.hpp>
#include <hastings/check/factor.hpp>
#include <hastings/check/kernel_report.hpp>
#include <hastings/check/mixing.hpp>
#include <hastings/check/other_law.hpp>
#include <hastings/check/report.hpp>
#include <hastings/exact/error.hpp>
#include <hastings/geometry/notation.hpp>
#include <hastings/io/matrix_reader.hpp>
#include <hastings/io/model_reader.hpp>
#include <hastings/io/writers.hpp>
#include <hastings/kernel/compose.hpp>
#include <hastings/kernel/hastings_kernel.hpp>
#include <hastings/kernel/moves.hpp>
#include <hastings/kernel/named_moves.hpp>
#include <hastings/kernel/proposals.hpp>
#include <hastings/kernel/reference.hpp>
#include <hastings/measure/builders.hpp>
#include <hastings/measure/derivative.hpp>
#include <hastings/measure/joint.hpp>
#include <hastings/measure/matrix.hpp>
#include <hastings/model/model.hpp>
