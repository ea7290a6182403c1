"""fp8, bool, complex and vector types, tensor maps and textures."""

import pytest

import kernels
import ktune

EXAMPLES = kernels.ROOT / "examples"


def rotate(types="c128 by, const bool mask[n], const c128 x[n], out c128 y[n]", **keywords):
    return ktune.Kernel(
        kernels.ROOT / "tests/fake/arguments.cu",
        "rotate",
        args=f"int n, {types}, double error",
        params={"block": [32, 64]},
        grid="ceil_div(n, block)",
        block="block",
        **keywords,
    )


def test_a_reference_gets_booleans_and_complex_numbers(first_xp):
    xp = first_xp

    def reference(n, by, mask, x, y, error):
        flags = xp.read(mask)
        assert all(type(flag) is bool for flag in flags)
        xp.write(
            y, [z * (by if f else 1) + error * 1j for z, f in zip(xp.read(x), flags, strict=True)]
        )

    y = xp.array([0j, 0j], "c128")
    mask, x = xp.array([False, True], "bool"), xp.array([1 + 2j, 3 + 4j], "c128")
    rotate(reference=reference)(2, 1j, mask, x, y, 0.5)
    assert xp.read(y) == [1 + 2.5j, -4 + 3.5j]


def test_a_reference_gets_the_audits_value_for_a_scalar_of_zero(first_xp):
    xp = first_xp
    factors = set()

    def reference(n, by, mask, x, y, error):
        factors.add(by)
        xp.write(y, [z * by + error * 1j for z in xp.read(x)])

    y, x = xp.array([0j, 0j], "c128"), xp.array([1j, 2j], "c128")
    rotate(reference=reference)(2, 0, xp.array([True, True], "bool"), x, y, 0.0)
    assert factors == {0, 1 + 0j}


def test_a_vector_is_its_components(xp):
    kernel = rotate(
        "double2 by, const uint8_t mask[n], const double2 x[n], double2 y[n]", tuning="off"
    )
    mask, x, y = xp.array([True], "bool"), xp.array([3, 4], "f64"), xp.array([0j], "c128")
    kernel(1, (0, 1), mask, x, y, 0)
    assert xp.read(y) == [-4 + 3j]
    for by, wrong_x, message in [
        ((0, 1, 2), x, "'by' must be a tuple that fits in double2"),
        ((0, 1), xp.array([3, 4, 5], "f64"), "3 elements, which are not a whole number of double2"),
        ((0, 1), xp.array([3, 4]), "'x' holds f32, but must hold double2"),
    ]:
        with pytest.raises(ktune.ArgumentError, match=message):
            kernel(1, by, mask, wrong_x, y, 0)


def test_a_reference_gets_a_vectors_components(first_xp):
    xp = first_xp
    shapes = {}

    def reference(n, by, mask, x, y, error):
        shapes[n] = tuple(x.shape)
        return x

    types = "double2 by, const bool mask[n], const double2 x[n], out double2 y[n]"
    x, y = (xp.array(range(6), "f64").reshape(3, 2) for _ in range(2))
    rotate(types, reference=reference, atol=2)(3, (1, 0), xp.array([True] * 3, "bool"), x, y, 0.5)
    assert len(shapes) > 1
    assert all(shape == (n, 2) for n, shape in shapes.items())


def test_the_builtin_operations_take_no_complex_numbers(xp):
    with pytest.raises(ktune.ArgumentError, match="no built-in kernel for c64"):
        ktune.sum(xp.array([1j], "c64"))


def test_an_array_can_reach_the_kernel_as_a_texture(first_xp):
    blur = ktune.Kernel(
        EXAMPLES / "blur/blur.cu",
        "blur_by_texture<{rows}>",
        args="int height, int width, const float image[height][width], out float y[height][width]",
        textures={"image": {"filter": "linear"}},
        params={"rows": [1, 2]},
        grid=["ceil_div(width, 32)", "ceil_div(height, rows)"],
        block=32,
    )
    image, y = first_xp.array([0] * 9 + [16] + [0] * 14), first_xp.array([0] * 24)
    blur(3, 8, image, y)
    assert first_xp.read(y)[8:12] == pytest.approx([2, 4, 2, 0], abs=0.01)
    with pytest.raises(ktune.ArgumentError, match="multiple of 512 bytes"):
        blur(2, 8, image[8:], y)
    with pytest.raises(ktune.Error, match="stride is a multiple of 32 bytes"):
        blur(4, 6, image, y)


def test_a_descriptor_must_name_an_array():
    with pytest.raises(ktune.InvalidError, match="'n' is none of the arrays"):
        rotate(tensor_maps={"n": {"box": [8]}})


@pytest.mark.fake
def test_a_space_with_tensor_maps_takes_only_its_buffers(first_xp):
    one, eight = 0x3F80, 0x4100  # in bf16
    gemm = ktune.Kernel.from_space(
        EXAMPLES / "tma_gemm/tma_gemm.yaml",
        args="bf16 *c, const bf16 *a, const bf16 *b, int m, int n, int k",
        budget=2,
    )
    ones, c = first_xp.array([one] * 16, "bf16"), first_xp.array([0] * 4, "bf16")
    gemm(c, ones, ones, 2, 2, 8)
    assert first_xp.read(c) == [eight] * 4


def quantize():
    return ktune.Kernel.from_space(
        EXAMPLES / "quantize/quantize.yaml",
        args="const float4 *x, type *q, float *scales, int groups",
        budget=2,
    )


@pytest.mark.fake
def test_an_array_of_fp8_picks_its_type(first_xp):
    q, scales = first_xp.array([0] * 128, "f8e4m3"), first_xp.array([0])
    quantize()(first_xp.array([896, 2] * 64), q, scales, 1)
    assert (first_xp.read(q)[:2], first_xp.read(scales)) == ([0x7E, 0x38], [2])


@pytest.mark.gpu
def test_pytorchs_fp8_and_conjugated_tensors():
    torch = pytest.importorskip("torch")
    x, scales = torch.tensor([896.0, 2.0] * 64, device="cuda"), torch.empty(1, device="cuda")
    q = torch.empty(128, dtype=torch.float8_e4m3fn, device="cuda")
    quantize()(x, q, scales, 1)
    assert (q.float() * scales).tolist() == x.tolist()

    z = torch.ones(1, dtype=torch.complex128, device="cuda")
    with pytest.raises((ktune.ArgumentError, RuntimeError, BufferError), match="conjugate"):
        rotate()(1, 1j, z == z, z.conj(), z, 0)
