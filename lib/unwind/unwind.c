#include "unwind/unwind.h"

#define WORD sizeof(uint64_t)
#define BIT(reg) (UINT32_C(1) << (reg))

/* No frame is this large, so such a "frame pointer" is some other value. */
#define FRAME_SIZE_MAX (64 * MIB)

static const char *const markers[N_UNWIND_ENDS] = {
	[UNWIND_STACK_LIMIT] = "[incomplete: stack limit]",
	[UNWIND_STACK_UNREADABLE] = "[incomplete: stack unreadable]",
	[UNWIND_NO_RULE] = "[incomplete: no unwind information]",
	[UNWIND_BAD_FRAME] = "[incomplete: bad frame]",
	[UNWIND_UNKNOWN_CODE] = "[incomplete: unknown code]",
	[UNWIND_TOO_DEEP] = "[incomplete: too deep]",
	[UNWIND_32_BIT] = "[incomplete: 32-bit code]",
	[UNWIND_UNKNOWN_PROCESS] = "[incomplete: unknown process]",
	[UNWIND_FILE_UNREADABLE] = "[incomplete: file unreadable]",
	[UNWIND_NOT_READY] = "[incomplete: file not read in time]",
	[UNWIND_BAD_INTERPRETER_FRAME] = "[incomplete: bad interpreter frame]",
};

const char *unwind_end_marker(enum unwind_end end)
{
	return markers[end];
}

static bool knows(const struct regs *regs, unsigned reg)
{
	return reg < N_REGS && (regs->known & BIT(reg));
}

/* The caller's frame lies above ours. Only a function that has popped its return address leaves sp as it is. */
static bool makes_progress(const struct unwind_cursor *c, uint64_t caller_sp)
{
	return caller_sp > c->regs.value[R_SP] || (c->exact && caller_sp == c->regs.value[R_SP]);
}

static enum unwind_end arrive(struct unwind_cursor *c, uint64_t ip, uint64_t sp, uint32_t preserved)
{
	c->regs.value[R_IP] = ip;
	c->regs.value[R_SP] = sp;
	c->regs.known = preserved | BIT(R_IP) | BIT(R_SP);
	c->exact = false;
	return UNWIND_GOES_ON;
}

enum unwind_end unwind_step_to(struct unwind_cursor *c, const struct regs *caller)
{
	if (!makes_progress(c, caller->value[R_SP]))
		return UNWIND_BAD_FRAME;

	c->regs = *caller;
	return arrive(c, caller->value[R_IP], caller->value[R_SP], caller->known & REGS_ALL);
}

static enum unwind_end follow_chain(struct unwind_cursor *c, const struct unwind_input *in)
{
	if (c->next_link >= in->n_chain)
		return unwind_missing_memory(in);

	c->on_chain = true;
	c->exact = false;
	c->regs.value[R_IP] = in->chain[c->next_link++];
	c->regs.known = BIT(R_IP);
	return UNWIND_GOES_ON;
}

/* The chain may be trusted from the link at which it has our frame pointer, and not before. */
static bool join_chain(struct unwind_cursor *c, const struct unwind_input *in)
{
	uint64_t fp = in->chain_fp;

	for (uint32_t link = 0; link < in->n_chain; link++) {
		if (fp == c->regs.value[R_FP]) {
			c->next_link = link;
			return true;
		}
		if (!stack_copy_read(in->stack, fp, &fp))
			break;
	}
	return false;
}

static bool keeps_frame_pointer(const struct unwind_rule *rule)
{
	if (rule->flags & RULE_KEEPS_FP)
		return true;
	if (rule->kind == RULE_CFA)
		return rule->cfa_register == R_FP && rule->cfa_offset == 2 * WORD && rule->flags == 0;

	return rule->kind == RULE_FRAME_POINTER || rule->kind == RULE_NONE;
}

static enum unwind_end step_by_frame_pointer(struct unwind_cursor *c, bool guessing, const struct unwind_input *in)
{
	uint64_t fp = c->regs.value[R_FP], caller_fp, ip;

	if (!knows(&c->regs, R_FP) || fp == 0 || fp % WORD != 0 ||
	    (guessing && fp - c->regs.value[R_SP] > FRAME_SIZE_MAX))
		return guessing ? UNWIND_NO_RULE : UNWIND_BAD_FRAME;

	if (!stack_copy_read(in->stack, fp, &caller_fp) || !stack_copy_read(in->stack, fp + WORD, &ip)) {
		if (join_chain(c, in))
			return follow_chain(c, in);
		return guessing && !in->stack_cut ? UNWIND_NO_RULE : unwind_missing_memory(in);
	}

	c->regs.value[R_FP] = caller_fp;
	return arrive(c, ip, fp + 2 * WORD, BIT(R_FP));
}

/* The stack may change here: the handler may have had one of its own. */
static enum unwind_end step_out_of_signal(struct unwind_cursor *c, const struct unwind_input *in)
{
	struct regs interrupted = { .known = REGS_ALL };

	for (size_t reg = 0; reg < N_REGS; reg++)
		if (!stack_copy_read(in->stack, c->regs.value[R_SP] + ucontext_word[reg] * WORD,
				     &interrupted.value[reg]))
			return unwind_missing_memory(in);

	c->regs = interrupted;
	c->exact = true;
	return UNWIND_GOES_ON;
}

/*
 * Returns which registers the caller has. A scratch register is passed on as it is: CFI that needs one at a call is
 * that of hand-written code, which knows that its callee leaves it alone.
 */
static uint32_t restore_registers(struct regs *regs, const struct unwind_rule *rule, uint64_t base,
				  const struct stack_copy *stack)
{
	uint32_t known = regs->known;

	for (size_t i = 0; i < N_CALLEE_SAVED; i++) {
		enum reg reg = callee_saved[i];
		uint64_t slot = base + rule->slots[i];

		if (rule->slots[i] == SLOT_UNCHANGED)
			continue;

		/* CFI often ignores an epilogue's pops, so a slot that lies below the copy has been restored already.
		 */
		if (rule->slots[i] != SLOT_LOST && stack_copy_read(stack, slot, &regs->value[reg]))
			known |= BIT(reg);
		else if (rule->slots[i] == SLOT_LOST || slot >= regs->value[R_SP])
			known &= ~BIT(reg);
	}
	return known;
}

static enum unwind_end step_by_cfa(struct unwind_cursor *c, const struct unwind_rule *rule,
				   const struct unwind_input *in)
{
	bool slots_from_fp = rule->flags & RULE_SLOTS_FROM_FP;
	uint64_t ip;

	if (!knows(&c->regs, rule->cfa_register) || (slots_from_fp && !knows(&c->regs, R_FP)))
		return UNWIND_BAD_FRAME;

	uint64_t cfa = c->regs.value[rule->cfa_register] + rule->cfa_offset;

	if (rule->flags & RULE_CFA_INDIRECT) {
		if (!stack_copy_read(in->stack, cfa, &cfa))
			return unwind_missing_memory(in);
		cfa += rule->cfa_addend;
	}
	if (cfa <= c->regs.value[R_SP])
		return UNWIND_BAD_FRAME;

	if (!stack_copy_read(in->stack, cfa - WORD, &ip))
		return keeps_frame_pointer(rule) && join_chain(c, in) ? follow_chain(c, in) : unwind_missing_memory(in);

	/* GCC leaves the slots in force after the epilogue has popped the frame pointer, which is the last to go. */
	if (slots_from_fp && (c->regs.value[R_FP] < c->regs.value[R_SP] || c->regs.value[R_FP] >= cfa))
		return arrive(c, ip, cfa, c->regs.known);

	return arrive(c, ip, cfa,
		      restore_registers(&c->regs, rule, slots_from_fp ? c->regs.value[R_FP] : cfa, in->stack));
}

static enum unwind_end step_out_of_plt(struct unwind_cursor *c, const struct unwind_rule *rule,
				       const struct unwind_input *in)
{
	bool has_pushed = (int32_t)(c->regs.value[R_IP] % 16) >= rule->cfa_addend;
	struct unwind_rule plain = {
		.kind = RULE_CFA,
		.cfa_register = R_SP,
		.cfa_offset = (int32_t)(rule->cfa_offset + (has_pushed ? WORD : 0)),
	};

	for (size_t i = 0; i < N_CALLEE_SAVED; i++)
		plain.slots[i] = SLOT_UNCHANGED;
	return step_by_cfa(c, &plain, in);
}

enum unwind_end unwind_step(struct unwind_cursor *c, const struct unwind_rule *rule, const struct unwind_input *in)
{
	if (rule->kind == RULE_ENTRY)
		return UNWIND_COMPLETE;
	if (c->on_chain)
		return keeps_frame_pointer(rule) ? follow_chain(c, in) : unwind_missing_memory(in);

	switch (rule->kind) {
	case RULE_CFA:
		return step_by_cfa(c, rule, in);
	case RULE_NONE:
	case RULE_FRAME_POINTER:
		return step_by_frame_pointer(c, rule->kind == RULE_NONE, in);
	case RULE_PLT:
		return step_out_of_plt(c, rule, in);
	case RULE_SIGNAL:
		return step_out_of_signal(c, in);
	default:
		return UNWIND_NO_RULE;
	}
}
