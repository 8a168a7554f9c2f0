"""The Arm tiles against the oracle, under an emulator."""

import struct

import numpy as np
import pytest
import unicorn
from llvmlite import binding, ir
from unicorn import arm64_const as arm

from nearwise.kernels import machine
from nearwise.kernels.compiler import read_only
from nearwise.kernels.tile import Operands, Tile
from nearwise.search.metric import Metric
from nearwise.search.panels import Packing
from tests.search.oracle import keys

CODE, DATA, STACK = 0x100000, 0x200000, 0x400000


def compiled(packing):
    """The tile as a function of a pointer to its ten operands, for a processor unknown to LLVM."""
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    module, word = ir.Module(), ir.IntType(64)
    module.triple = "aarch64-linux-gnu"
    function = ir.Function(module, ir.FunctionType(word, [word.as_pointer()]), "tile")
    builder = ir.IRBuilder(function.append_basic_block())
    values = [builder.load(builder.gep(function.args[0], [word(i)])) for i in range(10)]
    values[:6] = [builder.inttoptr(value, word.as_pointer()) for value in values[:6]]
    values[8] = None if packing.squared else values[8]
    builder.ret(Tile(builder, packing.isa, packing.floats).emit(Operands(*values)))
    target = binding.Target.from_triple(module.triple).create_target_machine(opt=3, codemodel="small")
    parsed, passes = (
        binding.parse_assembly(str(module)),
        binding.create_pass_builder(target, binding.PipelineTuningOptions(3)),
    )
    passes.getModulePassManager().run(parsed, passes)
    return target.emit_object(parsed), target.emit_assembly(parsed)


def linked(elf):
    """The file, to load whole at CODE, with its code pointed at its constants; and its entry point."""
    image, (table,), (count,) = (
        bytearray(elf),
        struct.unpack_from("<Q", elf, 40),
        struct.unpack_from("<H", elf, 60),
    )
    sections = [struct.unpack_from("<4xIQ8xQQII", elf, table + 64 * i) for i in range(count)]
    text = next(i for i, (_, flags, *_) in enumerate(sections) if flags & 4)
    for kind, _, offset, size, symbols, target in sections:
        for place, info, addend in struct.iter_unpack(
            "<QQq", elf[offset : offset + size * (kind == 4 and target == text)]
        ):
            home, value = struct.unpack_from("<6xHQ", elf, sections[symbols][2] + 24 * (info >> 32))
            address, place = sections[home][2] + value + addend, sections[text][2] + place
            if info & 0xFFFF == 275:  # the page of an address
                pages = (address >> 12) - (place >> 12)
                bits = (pages & 3) << 29 | (pages >> 2) << 5
            else:  # its place in the page, in units of the load
                bits = (address & 0xFFF) >> {277: 0, 285: 2, 286: 3, 299: 4}[info & 0xFFFF] << 10
            struct.pack_into("<I", image, place, struct.unpack_from("<I", elf, place)[0] | bits)
    return bytes(image), CODE + sections[text][2]


def emulate(elf, arrays, numbers):
    """Call the function, copy the arrays back, and return its result."""
    image, entry = linked(elf)
    processor = unicorn.Uc(unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM)
    processor.ctl_set_cpu_model(arm.UC_CPU_ARM64_MAX)
    processor.mem_map(CODE, STACK - CODE)
    processor.mem_write(CODE, image)
    addresses = [DATA + 0x10000 * (i + 1) for i in range(len(arrays))]
    for address, array in zip(addresses, arrays, strict=True):
        processor.mem_write(address, array.tobytes())
    processor.mem_write(DATA, struct.pack("<10q", *addresses, *numbers))
    for register, value in [
        (arm.UC_ARM64_REG_X0, DATA),
        (arm.UC_ARM64_REG_SP, STACK),
        (arm.UC_ARM64_REG_LR, CODE),
    ]:
        processor.reg_write(register, value)
    processor.emu_start(entry, CODE, count=10**7)
    for address, array in zip(addresses, arrays, strict=True):
        array[...] = np.frombuffer(processor.mem_read(address, array.nbytes), array.dtype).reshape(
            array.shape
        )
    return processor.reg_read(arm.UC_ARM64_REG_X0)


@pytest.mark.parametrize("isa", [machine.ARM_DOT, machine.PORTABLE], ids=lambda isa: isa.name)
@pytest.mark.parametrize("floats", [False, True])
@pytest.mark.parametrize(("squared", "numbers"), [(True, 37), (False, 37), (False, 12)])
def test_the_tile_reports_exactly_the_pairs_within_the_limit(isa, floats, squared, numbers):
    packing = Packing(37, numbers, squared, floats, mismatch=200, isa=isa)
    codes = np.random.default_rng(0).choice(np.array([0, 1, 127, 128, 255], np.uint8), (isa.panel + 30, 37))
    rows, queries = (
        read_only(part.astype(np.float32) if floats else part) for part in (codes[30:], codes[:30])
    )
    metric = Metric() if squared else Metric("manhattan")
    true = np.array([keys(rows[:, :numbers], query[:numbers], metric) for query in queries]).astype(np.int64)
    true += 200 * (queries[:, None, numbers:] != rows[:, numbers:]).sum(axis=2)

    panels, (words, offsets) = packing.pack(rows, np.arange(isa.panel)), packing.pack_queries(queries)
    scores = true.astype(np.float32).view(np.int32) if floats else (true - offsets[:, None]) >> 1
    limits = (np.sort(scores)[np.arange(30), np.arange(30) % 4] - np.arange(30) % 3).astype(np.int32)
    margins, hits = np.zeros((30, isa.panel), np.int32), np.zeros((30, 2), np.int64)
    elf, assembly = compiled(packing)
    arrays = [panels.words, panels.biases, words, limits, margins, hits]
    count = emulate(elf, arrays, [*words.shape, packing.number_words or 0, packing.match_gain])

    passing = scores <= limits[:, None]
    hit = np.flatnonzero(passing.any(axis=1))
    assert 0 < len(hit) < 30
    assert hits[:count].tolist() == [[query, passing[query] @ 2 ** np.arange(isa.panel)] for query in hit]
    np.testing.assert_array_equal(margins[:count], (limits[:, None] - scores)[hit])
    assert isa is not machine.ARM_DOT or floats or "udot" in assembly
