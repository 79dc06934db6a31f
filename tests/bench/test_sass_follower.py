"""The follower behind `./dev bench instructions`, on SASS that is short enough to count by eye."""

import struct

import pytest

from bench.kernels.bench_instructions import count
from bench.kernels.cubin import Kernel
from bench.kernels.follower import Follower
from bench.kernels.launches import Launch, buffer_addresses
from bench.kernels.operation import Operation, Tensor
from bench.kernels.sass import CannotFollowError, parse_sass


def assemble(source, parameter=0, block=32, jump_table=()):
    """Line n is at address 16 n, and the one parameter is at c[0x0][0x210]. The grid has 100 blocks."""
    listing = "\n".join(f"/*{16 * n:04x}*/ {line} ;" for n, line in enumerate(source.strip().splitlines()))
    banks = {2: struct.pack(f"<{len(jump_table)}I", *jump_table)}
    kernel = Kernel(parameters=[(0, 8)], constant_banks=banks, code=parse_sass(listing))
    return kernel, Launch("kernel", [100, 1, 1], [block, 1, 1], [list(struct.pack("<q", parameter))])


def follow(source, blocks=(0,), **launch):
    return Follower(*assemble(source, **launch), list(blocks)).run()


def issued(source, **launch):
    return follow(source, **launch).issued.total()


def stored_addresses(source, **launch):
    return [int(address) for addresses, _ in follow(source, **launch).stores for address in addresses]


def test_a_warp_goes_round_a_loop_until_its_last_thread_is_done():
    source = """
        S2R R0, SR_TID.X
        IADD3 R0, R0, 0x40, RZ
        ISETP.LT.AND P0, PT, R0, c[0x0][0x210], PT
        @P0 BRA 0x10
        EXIT
    """
    # Only thread 0 goes round a third time.
    assert issued(source, parameter=129, block=64) == (1 + 3 * 3 + 1) + (1 + 2 * 3 + 1)


@pytest.mark.parametrize(("threshold", "expected"), [(0, 7), (32, 9), (5, 11)])
def test_a_divergent_branch_issues_both_sides_and_what_follows_once(threshold, expected):
    source = """
        S2R R0, SR_TID.X
        ISETP.LT.AND P0, PT, R0, c[0x0][0x210], PT
        BSSY B0, 0x60
        @P0 BRA 0x70
        FADD R1, R1, R1
        BSYNC B0
        EXIT
        FMUL R1, R1, R1
        FMUL R1, R1, R1
        BRA 0x50
    """
    assert issued(source, parameter=threshold) == expected


@pytest.mark.parametrize(("choice", "expected"), [(0, 8), (1, 6)])
def test_a_switch_goes_through_its_jump_table(choice, expected):
    source = """
        ULDC UR4, c[0x0][0x210]
        IMAD.U32 R0, RZ, RZ, UR4
        IMAD.SHL.U32 R0, R0, 0x4, RZ
        LDC R2, c[0x2][R0+0x4]
        BRX R2 -0x50
        NOP
        NOP
        EXIT
    """
    assert issued(source, parameter=choice, jump_table=(0, 0x50, 0x70)) == expected


def test_a_slow_path_is_skipped_but_a_plain_call_is_made():
    source = """
        FCHK P0, R0, R1
        @!P0 BRA 0x40
        MOV R4, 0x40
        CALL.REL.NOINC 0x70
        MOV R4, 0x60
        CALL.REL.NOINC 0x70
        EXIT
        FADD R0, R0, R0
        RET.REL.NODEC R4 0x0
    """
    assert issued(source) == 7


def test_any_other_branch_on_data_issues_both_sides():
    source = """
        LDG.E R0, desc[UR4][R2.64]
        FSETP.GT.AND P0, PT, R0, RZ, PT
        @P0 BRA 0x50
        FADD R0, R0, R0
        BRA 0x60
        FMUL R0, R0, R0
        EXIT
    """
    assert issued(source) == 7


def test_a_known_false_condition_decides_whatever_the_data():
    source = """
        LDG.E R0, desc[UR4][R2.64]
        ISETP.NE.AND P1, PT, RZ, c[0x0][0x210], PT
        FSETP.GT.AND P0, PT, R0, RZ, P1
        @!P0 EXIT
        NOP
        EXIT
    """
    assert (issued(source, parameter=0), issued(source, parameter=1)) == (4, 6)


def test_addresses_carry_into_their_high_word_and_survive_a_spill():
    source = """
        LDC R1, c[0x0][0x28]
        S2R R0, SR_CTAID.X
        STL [R1+-0x4], R0
        LDL R5, [R1+-0x4]
        LEA R2, P0, R5, c[0x0][0x210], 0x4
        LEA.HI.X R3, R5, c[0x0][0x214], RZ, 0x4, P0
        STG.E.128 desc[UR4][R2.64+0x10], R8
        EXIT
    """
    base = 0x20_FFFF_FFF0
    assert stored_addresses(source, parameter=base, block=1, blocks=(0, 7)) == [base + 16, base + 16 * 8]


def test_integer_division_as_the_compiler_writes_it():
    source = """
        LDC R7, c[0x0][0x210]
        S2R R0, SR_TID.X
        I2F.U32.RP R4, R7
        MUFU.RCP R4, R4
        IADD3 R2, R4, 0xffffffe, RZ
        F2I.FTZ.U32.TRUNC.NTZ R3, R2
        HFMA2.MMA R2, -RZ, RZ, 0, 0
        IMAD.MOV R5, RZ, RZ, -R3
        IMAD R5, R5, R7, RZ
        IMAD.HI.U32 R3, R3, R5, R2
        IMAD.HI.U32 R2, R3, R0, RZ
        IADD3 R5, -R2, RZ, RZ
        IMAD R0, R7, R5, R0
        ISETP.GE.U32.AND P0, PT, R0, R7, PT
        @P0 VIADD R2, R2, 0x1
        MOV R3, RZ
        STG.E.U8 desc[UR4][R2.64], R0
        EXIT
    """
    assert stored_addresses(source, parameter=7, block=64) == [thread // 7 for thread in range(64)]


def test_a_shuffle_moves_integers_within_each_warp():
    source = """
        S2R R0, SR_TID.X
        SHFL.BFLY PT, R2, R0, 0x3, 0x1f
        MOV R3, RZ
        STG.E.U8 desc[UR4][R2.64], R0
        EXIT
    """
    assert stored_addresses(source, block=64) == [thread ^ 3 for thread in range(64)]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("S2R R0, SR_TID.X \n IDP.4A.U8.U8 R0, R0, R0, RZ \n EXIT", "0x10 IDP.*not modelled"),
        ("S2R R0, SR_TID.X \n VIMNMX.S16x2 R0, R0, 0x1, PT \n EXIT", "0x10 VIMNMX.*not modelled"),
        ("LDS R0, [RZ] \n ISETP.NE.AND P0, PT, R0, RZ, PT \n @P0 BRA 0x0 \n EXIT", "loop depends on data"),
        ("LDS R0, [RZ] \n BRX R0 -0x20 \n EXIT", "target depends on data"),
    ],
)
def test_it_does_not_guess(source, message):
    with pytest.raises(CannotFollowError, match=message):
        follow(source)


def count_fill(elements):
    """The grid stores 3,200 floats, whatever the size of the output."""
    source = """
        S2R R0, SR_TID.X
        S2R R1, SR_CTAID.X
        LEA R0, R1, R0, 0x5
        LDC.64 R2, c[0x0][0x210]
        IMAD.WIDE.U32 R2, R0, 0x4, R2
        STG.E desc[UR4][R2.64], RZ
        EXIT
    """
    operation = Operation("Fill", [], [Tensor("float32", (elements,))])
    kernel, launch = assemble(source, parameter=buffer_addresses(operation)["outputs"][0])
    return count("fill", operation, [launch], {"kernel": kernel})[0]


def test_the_sample_is_scaled_to_the_grid():
    issue_time = 100 * 7 / (132 * 4 * 1.98e9)
    assert count_fill(3200).figures[0].ours == pytest.approx(issue_time / (3200 * 4 / 3e12), abs=0.001)


@pytest.mark.parametrize(("elements", "message"), [(4000, "would store 12800 bytes"), (2000, "neither in an output")])
def test_stores_must_fill_the_output_and_stay_inside_it(elements, message):
    with pytest.raises(CannotFollowError, match=message):
        count_fill(elements)
