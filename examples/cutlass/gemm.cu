// C = A * B^T in bf16, by CUTLASS 3's kernels for Hopper. A is m by k, and B is n by k, as the
// weights of a linear layer are. All three are row-major.
#include <cublas_v2.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

using Element = cutlass::bfloat16_t;

// In a cooperative kernel, two warpgroups share a tile. In a ping-pong kernel, each has its own,
// and one's epilogue overlaps the other's main loop.
struct cooperative {
    using Mainloop = cutlass::gemm::KernelTmaWarpSpecializedCooperative;
    using Epilogue = cutlass::epilogue::TmaWarpSpecializedCooperative;
};

struct pingpong {
    using Mainloop = cutlass::gemm::KernelTmaWarpSpecializedPingpong;
    using Epilogue = cutlass::epilogue::TmaWarpSpecialized;
};

template <typename Schedule, int TILE_M, int TILE_N, int CLUSTER_M, int CLUSTER_N>
struct Gemm {
    static constexpr int ALIGNMENT = 16 / sizeof(Element); // which TMA needs
    using Sm90 = cutlass::arch::Sm90;
    using TensorOp = cutlass::arch::OpClassTensorOp;
    using RowMajor = cutlass::layout::RowMajor;
    using Tile = cute::Shape<cute::Int<TILE_M>, cute::Int<TILE_N>, cute::_64>;
    using Cluster = cute::Shape<cute::Int<CLUSTER_M>, cute::Int<CLUSTER_N>, cute::_1>;

    using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
        Sm90, TensorOp, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto, float,
        float, void, RowMajor, ALIGNMENT, Element, RowMajor, ALIGNMENT,
        typename Schedule::Epilogue>::CollectiveOp;

    // The main loop gets as many stages as fit in the shared memory that the epilogue leaves.
    using Stages =
        cutlass::gemm::collective::StageCountAutoCarveout<sizeof(typename Epilogue::SharedStorage)>;
    using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
        Sm90, TensorOp, Element, RowMajor, ALIGNMENT, Element, cutlass::layout::ColumnMajor,
        ALIGNMENT, float, Tile, Cluster, Stages, typename Schedule::Mainloop>::CollectiveOp;

    using Kernel =
        cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int>, Mainloop, Epilogue>;
    using Device = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;
};

// `swizzle` is the width of the bands in which tiles are visited, which decides their reuse in L2.
template <typename Schedule, int TILE_M, int TILE_N, int CLUSTER_M, int CLUSTER_N>
cutlass::Status run_gemm(int m, int n, int k, int swizzle, const Element *a, const Element *b,
                         Element *c, cudaStream_t stream)
{
    using Device = typename Gemm<Schedule, TILE_M, TILE_N, CLUSTER_M, CLUSTER_N>::Device;
    const auto rows_of = [](int64_t length) {
        return cute::make_stride(length, cute::_1(), int64_t(0));
    };
    typename Device::Arguments arguments = {cutlass::gemm::GemmUniversalMode::kGemm,
                                            {m, n, k},
                                            {a, rows_of(k), b, rows_of(k)},
                                            {{1, 0}, nullptr, rows_of(n), c, rows_of(n)}};
    arguments.scheduler.max_swizzle_size = swizzle;
    const cutlass::Status status = Device::can_implement(arguments);
    return status == cutlass::Status::kSuccess ? Device().run(arguments, nullptr, stream) : status;
}

// cuBLAS is column-major, so it computes C^T = B * A^T.
cublasStatus_t cublas_gemm(int m, int n, int k, const Element *a, const Element *b, Element *c,
                           cudaStream_t stream)
{
    static cublasHandle_t handle;
    const float one = 1, zero = 0;
    if (const cublasStatus_t status = handle ? CUBLAS_STATUS_SUCCESS : cublasCreate(&handle))
        return status;
    cublasSetStream(handle, stream);
    return cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &one, b, CUDA_R_16BF, k, a,
                        CUDA_R_16BF, k, &zero, c, CUDA_R_16BF, n, CUBLAS_COMPUTE_32F,
                        CUBLAS_GEMM_DEFAULT);
}
