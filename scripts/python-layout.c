/* Prints the layout of the CPython whose headers it is compiled with. See scripts/python-layout. */
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>

#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#ifdef Py_GIL_DISABLED
#define FREE_THREADED 1
#else
#define FREE_THREADED 0
#endif

#define VALUE(field, value) printf("\t\t." #field " = %zu,\n", (size_t)(value))
#define OFFSET(field, type, member) VALUE(field, offsetof(type, member))
#define PUBLISHED(field, member) OFFSET(field, _Py_DebugOffsets, member)

static void print_threads(void)
{
	OFFSET(runtime_interpreters, _PyRuntimeState, interpreters.head);
	OFFSET(interpreter_next, PyInterpreterState, next);
#if PY_MINOR_VERSION >= 11
	OFFSET(interpreter_threads, PyInterpreterState, threads.head);
#else
	OFFSET(interpreter_threads, PyInterpreterState, tstate_head);
#endif
	OFFSET(thread_previous, PyThreadState, prev);
	OFFSET(thread_next, PyThreadState, next);
	OFFSET(thread_id, PyThreadState, thread_id);
#if PY_MINOR_VERSION >= 13
	OFFSET(thread_frame, PyThreadState, current_frame);
#elif PY_MINOR_VERSION >= 11
	OFFSET(thread_frame, PyThreadState, cframe);
	OFFSET(cframe_frame, _PyCFrame, current_frame);
	OFFSET(cframe_previous, _PyCFrame, previous);
#else
	OFFSET(thread_frame, PyThreadState, frame);
#endif
}

static void print_frames(void)
{
#if PY_MINOR_VERSION >= 13
	OFFSET(frame_previous, _PyInterpreterFrame, previous);
	OFFSET(frame_code, _PyInterpreterFrame, f_executable);
	OFFSET(frame_instruction, _PyInterpreterFrame, instr_ptr);
#elif PY_MINOR_VERSION >= 11
	OFFSET(frame_previous, _PyInterpreterFrame, previous);
	OFFSET(frame_code, _PyInterpreterFrame, f_code);
	OFFSET(frame_instruction, _PyInterpreterFrame, prev_instr);
#else
	OFFSET(frame_previous, PyFrameObject, f_back);
	OFFSET(frame_code, PyFrameObject, f_code);
	OFFSET(frame_instruction, PyFrameObject, f_lasti);
#endif

#if PY_MINOR_VERSION >= 14
	OFFSET(frame_entry, _PyInterpreterFrame, owner);
	VALUE(frame_entry_value, FRAME_OWNED_BY_INTERPRETER);
#elif PY_MINOR_VERSION >= 12
	OFFSET(frame_entry, _PyInterpreterFrame, owner);
	VALUE(frame_entry_value, FRAME_OWNED_BY_CSTACK);
#elif PY_MINOR_VERSION == 11
	OFFSET(frame_entry, _PyInterpreterFrame, is_entry);
	VALUE(frame_entry_value, 1);
#endif

#if PY_MINOR_VERSION >= 14 && FREE_THREADED
	OFFSET(frame_copy, _PyInterpreterFrame, tlbc_index);
#endif
}

_Static_assert(offsetof(PyTypeObject, tp_flags) - offsetof(PyTypeObject, tp_basicsize) == 136 &&
		       Py_TPFLAGS_UNICODE_SUBCLASS == 1UL << 28,
	       "as in bpf/python.h");

static void print_code(void)
{
	OFFSET(object_type, PyObject, ob_type);
	OFFSET(type_size, PyTypeObject, tp_basicsize);
#if PY_MINOR_VERSION >= 11
	OFFSET(code_size, PyCodeObject, co_code_adaptive);
	OFFSET(code_name, PyCodeObject, co_qualname);
#else
	VALUE(code_size, sizeof(PyCodeObject));
	OFFSET(code_name, PyCodeObject, co_name);
#endif
	OFFSET(code_file, PyCodeObject, co_filename);
	OFFSET(code_first_line, PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION >= 10
	OFFSET(code_lines, PyCodeObject, co_linetable);
#else
	OFFSET(code_lines, PyCodeObject, co_lnotab);
#endif
#if PY_MINOR_VERSION >= 14 && FREE_THREADED
	OFFSET(code_copies, PyCodeObject, co_tlbc);
	OFFSET(copies_items, _PyCodeArray, entries);
#endif
}

/* Bit fields have no offsetof(). */
static int find_kind_bit(void)
{
	PyASCIIObject string;
	unsigned state;

	memset(&string, 0, sizeof(string));
	string.state.kind = 1;
	string.state.compact = 1;
	string.state.ascii = 1;
	memcpy(&state, &string.state, sizeof(state));

	if (state >> __builtin_ctz(state) != (1 | 1 << 3 | 1 << 4)) {
		fputs("The bits of a string's state are in a new order\n", stderr);
		exit(EXIT_FAILURE);
	}
	return __builtin_ctz(state);
}

static void print_strings(void)
{
	OFFSET(bytes_size, PyVarObject, ob_size);
	OFFSET(bytes_data, PyBytesObject, ob_sval);
	OFFSET(string_length, PyASCIIObject, length);
	OFFSET(string_state, PyASCIIObject, state);
	VALUE(string_kind_bit, find_kind_bit());
	VALUE(string_ascii_data, sizeof(PyASCIIObject));
	VALUE(string_compact_data, sizeof(PyCompactUnicodeObject));
}

static void print_published(void)
{
#if PY_MINOR_VERSION >= 13
	puts("\t.published = {");
	PUBLISHED(runtime_interpreters, runtime_state.interpreters_head);
	PUBLISHED(interpreter_next, interpreter_state.next);
	PUBLISHED(interpreter_threads, interpreter_state.threads_head);
	PUBLISHED(thread_previous, thread_state.prev);
	PUBLISHED(thread_next, thread_state.next);
	PUBLISHED(thread_id, thread_state.thread_id);
	PUBLISHED(thread_frame, thread_state.current_frame);
	PUBLISHED(frame_previous, interpreter_frame.previous);
	PUBLISHED(frame_code, interpreter_frame.executable);
	PUBLISHED(frame_instruction, interpreter_frame.instr_ptr);
	PUBLISHED(frame_entry, interpreter_frame.owner);
	PUBLISHED(object_type, pyobject.ob_type);
	PUBLISHED(code_size, code_object.co_code_adaptive);
	PUBLISHED(code_name, code_object.qualname);
	PUBLISHED(code_file, code_object.filename);
	PUBLISHED(code_first_line, code_object.firstlineno);
	PUBLISHED(code_lines, code_object.linetable);
#if PY_MINOR_VERSION >= 14 && FREE_THREADED
	PUBLISHED(frame_copy, interpreter_frame.tlbc_index);
	PUBLISHED(code_copies, code_object.co_tlbc);
#endif
	PUBLISHED(bytes_size, bytes_object.ob_size);
	PUBLISHED(bytes_data, bytes_object.ob_sval);
	PUBLISHED(string_length, unicode_object.length);
	PUBLISHED(string_state, unicode_object.state);
	PUBLISHED(string_ascii_data, unicode_object.asciiobject_size);
	puts("\t},");
#endif
}

int main(void)
{
	printf("/* Written by scripts/python-layout from the headers of CPython 3.%d%s. */\n", PY_MINOR_VERSION,
	       FREE_THREADED ? "t" : "");
	puts("{\n\t.layout = {");
	VALUE(minor, PY_MINOR_VERSION);
	VALUE(free_threaded, FREE_THREADED);
	print_threads();
	print_frames();
	print_code();
	print_strings();
	puts("\t},");
	print_published();
	puts("},");
	return 0;
}
