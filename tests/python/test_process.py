"""The interpreter must never crash or hang, so each of these runs in one of its own."""

import re

import pytest


def test_objects_may_be_freed_in_any_order(python):
    script = """
import gc, itertools
for order in itertools.permutations(range(4)):
    model = dimc.parse(PAIRS)
    things = [model, model.transform(), model.compile(), model.output_values["y"]]
    uses = [str, str, lambda program: program([[1, 2]], 2), lambda value: value.node.operands]
    for index in order:
        things[index] = model = None
        for thing, use in zip(things, uses):
            thing is None or use(thing)
for _ in range(20):
    graph = dimc.Graph()
    graph.output("y", *graph.kernel(lambda graph=graph: 1, [], [("f32", [])]))
    graph.cycle = [graph, graph.transform("cse")]
    del graph
    gc.collect()
print("alive")"""
    assert python(script) == "alive"


def test_memory_does_not_grow(python):
    script = """
import resource
def work():
    for size in range(500):
        program = dimc.parse(PAIRS).grad("x").compile(threads=1)
        program(np.ones((size, 64), "f4"), 1, np.ones((size, 32), "f4"))
        try:
            program(1, 2, 3)
        except dimc.Error:
            pass
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(-work() + work())"""
    assert int(python(script)) < 2000  # KiB


def test_threads_share_a_model(python):
    script = """
import sys
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-5)
model = dimc.parse(PAIRS)
def work(n):
    sized = model.specialise(W=2 * n + 2)
    return str(sized.transform()) and model.accepts and sized.compile()(np.ones((1, 2 * n + 2), "f4"), 1)["y"].size
with ThreadPoolExecutor(6) as pool:
    print(list(pool.map(work, range(100))) == list(range(1, 101)))"""
    assert python(script) == "True"


def test_a_forked_child_goes_on_while_other_threads_were_at_work(python):
    script = """
import os, signal, threading, warnings
warnings.simplefilter("ignore")
model, x = dimc.parse(PAIRS), np.ones((512, 512), "f4")
program, done = model.compile(threads=2), threading.Event()
def work():
    while not done.is_set():
        program(x, 1), model.compile()
thread = threading.Thread(target=work)
thread.start()
for _ in range(10):
    if os.fork() == 0:
        signal.alarm(60)
        assert program(x, 2)["y"][-1, -1] == 4 == dimc.parse(PAIRS).compile(threads=2)(x, 2)["y"][0, 0]
        try:
            str(model)
        except dimc.Error as error:
            assert "forked" in str(error)
        del program, model
        os._exit(0)
    assert os.wait()[1] == 0
done.set()
print("alive")"""
    assert python(script) == "alive"


def test_the_interpreter_may_end_during_a_run(python):
    script = """
import threading, time
program, x = dimc.parse(PAIRS).compile(threads=2), np.ones((512, 512), "f4")
def work():
    while True:
        program(x, 1)
threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
print("leaving")"""
    assert python(script) == "leaving"


def test_ctrl_c_at_any_moment_leaves_the_model_to_other_threads(python):
    script = """
import signal, sys, threading
signal.signal(signal.SIGALRM, signal.default_int_handler)
sys.unraisablehook = lambda _: None  # Python drops an interrupt that comes inside a finalizer
model, kept = dimc.parse(PAIRS), []
for turn in range(1, 2000):
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, turn * 3e-7 + 1e-6)
            for _ in range(10):
                model.rewrite(lambda *_: None).specialise(N=1)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt as interrupt:
        kept.append(interrupt)  # with its frames, as a notebook does
thread = threading.Thread(target=lambda: print(len(kept) > 0, model.compile()([[1, 2]], 2)["y"]), daemon=True)
thread.start()
thread.join(30)"""
    assert python(script) == "True [[6.]]"


def test_wrong_arguments_raise(python):
    script = """
import inspect, itertools
graph = dimc.Graph()
x = graph.input("x", "f32", ["N"])
graph.output("y", -x)
oddities = [None, -1, 2**70, "", "\\udc80", [None], {"x": None}, x, np.zeros(2, "f4"), len]
for owner in (dimc, graph, dimc.parse(PAIRS).compile()):
    for name, method in inspect.getmembers(owner, callable):
        if name.startswith("_") or name in ("save", "op", "define_op", "define_pass", "devices", "set_seed"):
            continue
        for arguments in itertools.chain(*(itertools.product(oddities, repeat=count) for count in (1, 2))):
            try:
                method(*arguments)
            except SystemError:
                raise
            except Exception:
                pass
print("alive")"""
    assert python(script) == "alive"


def test_imports_nothing_heavy(python):
    assert python("import sys; print({'torch', 'onnx', 'onnxruntime'} & set(sys.modules))") == "set()"


@pytest.fixture
def wheel(request):
    if not request.config.getoption("--wheel"):
        pytest.skip("the package is not from the wheel")


def test_the_wheel_needs_no_library_of_the_build(python, wheel):
    script = """
dimc.parse(PAIRS).compile()([[1, 2]], 1)
print(open("/proc/self/maps").read())"""
    loaded = re.findall(r"/\S*/lib(?:isl|gmp|jansson|sleef|protobuf-c)\S*", python(script))
    assert loaded and all("/dimc.libs/" in path for path in loaded)


def test_the_wheel_has_the_command_and_the_licences(python, wheel):
    script = """
import importlib.metadata, subprocess
print(subprocess.run(["dimc", "simplify", "N + N"], capture_output=True, text=True, check=True).stdout)
print(*(file.name for file in importlib.metadata.files("dimc") if "licenses" in file.parts))"""
    assert {"2*N", "LICENSE", "libgmp10.copyright", "LGPL-3"} <= set(python(script).split())
