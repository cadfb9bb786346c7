#include "runtime/cpu/generate/x86.h"

static void put_byte(Assembler *assembler, unsigned byte)
{
    PUSH(assembler->arena, &assembler->bytes, (uint8_t)byte);
}

static void put_word(Assembler *assembler, uint32_t word)
{
    for (int i = 0; i < 4; i++)
        put_byte(assembler, word >> 8 * i);
}

static unsigned bit(int number, int place)
{
    return (unsigned)number >> place & 1;
}

/* The ModRM byte, and the offset. One that fits a byte counts in units of `unit` bytes. */
static void put_operands(Assembler *assembler, int number, Place place, int32_t unit)
{
    unsigned fields = ((unsigned)number & 7) << 3 | ((unsigned)place.number & 7);
    int32_t units = place.offset / unit;
    if (!place.in_memory) {
        put_byte(assembler, 0xC0 | fields);
    } else if (place.offset % unit == 0 && units >= INT8_MIN && units <= INT8_MAX) {
        put_byte(assembler, 0x40 | fields);
        put_byte(assembler, (unsigned)units);
    } else {
        put_byte(assembler, 0x80 | fields);
        put_word(assembler, (uint32_t)place.offset);
    }
}

static unsigned map_of(VectorOpcode opcode)
{
    return (unsigned)opcode >> 12;
}

static unsigned prefix_of(VectorOpcode opcode)
{
    return (unsigned)opcode >> 8 & 3;
}

/* Both prefixes hold the upper bits of the registers' numbers, and all of `first`, inverted. */
static void put_vex(Assembler *assembler, const VectorInstruction *instruction)
{
    unsigned upper = bit(instruction->to, 3) << 7 | bit(instruction->second.number, 3) << 5;
    put_byte(assembler, 0xC4);
    put_byte(assembler, (upper ^ 0xE0) | map_of(instruction->opcode));
    put_byte(assembler, (~(unsigned)instruction->first & 15) << 3 | 4 | prefix_of(instruction->opcode));
}

static void put_evex(Assembler *assembler, const VectorInstruction *instruction)
{
    int to = instruction->to, second = instruction->second.number;
    unsigned upper = bit(to, 3) << 7 | bit(second, 4) << 6 | bit(second, 3) << 5 | bit(to, 4) << 4;
    put_byte(assembler, 0x62);
    put_byte(assembler, (upper ^ 0xF0) | map_of(instruction->opcode));
    put_byte(assembler, (~(unsigned)instruction->first & 15) << 3 | 4 | prefix_of(instruction->opcode));
    put_byte(assembler, (unsigned)instruction->zeroes << 7 | 0x40 | bit(~instruction->first, 4) << 3 |
                            (unsigned)instruction->mask);
}

void x86_vector(Assembler *assembler, VectorInstruction instruction)
{
    VectorOpcode opcode = instruction.opcode;
    (assembler->is_avx512 ? put_evex : put_vex)(assembler, &instruction);
    put_byte(assembler, opcode);
    int32_t bytes_read = opcode == V_BROADCAST ? 4 : 64;
    put_operands(assembler, instruction.to, instruction.second, assembler->is_avx512 ? bytes_read : 1);
    if (opcode == V_COMPARE || opcode == V_SHIFT || map_of(opcode) == 3)
        put_byte(assembler, (unsigned)instruction.immediate);
}

void x86_join_masks(Assembler *assembler, int to, int from)
{
    put_vex(assembler, &(VectorInstruction){.opcode = V_OR, .first = to});
    put_byte(assembler, 0x45); /* korw */
    put_operands(assembler, to, in_register(from), 1);
    put_byte(assembler, 0xC5);
    put_byte(assembler, 0xF8);
    put_byte(assembler, 0x98); /* kortestw */
    put_operands(assembler, to, in_register(to), 1);
}

static void put_rex(Assembler *assembler, bool is_64, int number, Place place)
{
    put_byte(assembler, 0x40 | (unsigned)is_64 << 3 | bit(number, 3) << 2 | bit(place.number, 3));
}

void x86_scalar(Assembler *assembler, ScalarOpcode opcode, ScalarRegister number, Place place)
{
    put_rex(assembler, opcode != S_LOAD_32, (int)number, place);
    put_byte(assembler, opcode);
    put_operands(assembler, (int)number, place, 1);
}

void x86_number(Assembler *assembler, NumberOpcode opcode, Place place, int32_t number)
{
    put_rex(assembler, true, 0, place);
    put_byte(assembler, (unsigned)opcode >> 4);
    put_operands(assembler, (int)opcode & 7, place, 1);
    put_word(assembler, (uint32_t)number);
}

void x86_prefetch(Assembler *assembler, Place place)
{
    put_rex(assembler, false, 0, place);
    put_byte(assembler, 0x0F);
    put_byte(assembler, 0x18);
    put_operands(assembler, 2, place, 1); /* prefetcht1 */
}

Jump x86_jump(Assembler *assembler, Condition condition)
{
    if (condition != ALWAYS)
        put_byte(assembler, 0x0F);
    put_byte(assembler, condition == ALWAYS ? 0xE9 : 0x80 | (unsigned)condition);
    put_word(assembler, 0);
    return (Jump){assembler->bytes.count};
}

void x86_aim(Assembler *assembler, Jump jump, int target)
{
    for (int i = 0; i < 4; i++)
        assembler->bytes.items[jump.end - 4 + i] = (uint8_t)((uint32_t)(target - jump.end) >> 8 * i);
}

void x86_land(Assembler *assembler, Jump jump)
{
    x86_aim(assembler, jump, assembler->bytes.count);
}

void x86_enter(Assembler *assembler)
{
    put_word(assembler, 0xFA1E0FF3); /* endbr64, for systems that check the targets of indirect calls */
}

void x86_return(Assembler *assembler)
{
    put_word(assembler, 0xC377F8C5); /* vzeroupper, ret */
}
