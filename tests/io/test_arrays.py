import ast
import gc
import io
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from visipam.io.arrays import read_npz


def test_threads_may_read_at_once_though_a_collection_interrupts_them():
    np.savez(file := io.BytesIO(), a=np.arange(6).reshape(2, 3))

    def read(depth):
        return read(depth - 1) if depth else int(read_npz(io.BytesIO(file.getvalue()))["a"].sum())

    def let_another_run(*_):
        if sys._getframe(1).f_code is ast.parse.__code__:
            time.sleep(1e-4)

    usual = gc.get_threshold()
    gc.callbacks.append(let_another_run)
    gc.set_threshold(1, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(read, [0, 3, 7, 12] * 10)) == {15}
    finally:
        gc.set_threshold(*usual)
        gc.callbacks.remove(let_another_run)
