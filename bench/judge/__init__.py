"""Gathers the evidence on which the runner gives a verdict. docs/judging.md has the method.

    runner ── judge ── nursery ── worker

The judge has the references and the baseline. The nursery is forked from it before it has touched a device or
computed anything, and forks a worker for each job. Only the worker loads a candidate.
"""
