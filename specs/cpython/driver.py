"""Runs one module of CPython's test suite, and prints each test's outcome on a last line."""

import json
import os
import sys
import unittest


class Outcomes(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.by_test = {}

    def startTest(self, test):
        super().startTest(test)
        self.by_test[test.id()] = {"verdict": "passed"}

    def summary(self):
        for verdict, tests in ("skipped", self.skipped), ("failed", self.failures), ("error", self.errors):
            for test, detail in tests:
                self.by_test[getattr(test, "test_case", test).id()] = {"verdict": verdict, "detail": detail[-600:]}
        return self.by_test


if __name__ == "__main__":
    from test import support

    support.use_resources = []  # no network, no audio, nothing that takes minutes
    support.verbose = 0
    outcomes, pid = Outcomes(), os.getpid()
    unittest.defaultTestLoader.loadTestsFromName("test.test_" + sys.argv[1]).run(outcomes)
    if os.getpid() == pid:
        print("\nOUTCOMES", json.dumps(outcomes.summary()), file=sys.__stdout__)
