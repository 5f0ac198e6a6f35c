"""Shares the time between the ways of solving, and lets no plan out unchecked."""

import math
import time

from podtug.solver import cpsat
from podtug.solver.checker import faults
from podtug.solver.conflicts import explain
from podtug.solver.domains import Domains
from podtug.solver.exact import enumerate_plans
from podtug.solver.heuristic import search
from podtug.solver.problem import Answer, Problem

_STEPS_PER_TASK = 20  # after which the heuristic pauses, in case the problem can be proven impossible
_SMALL = 10**7  # placements
_LEAST_TO_EXPLAIN = 1.5


def solve(problem: Problem, time_limit: float, *, use_cp_sat: bool = True, with_conflicts: bool = True) -> Answer:
    deadline = time.monotonic() + time_limit
    answer = _answer(Domains(problem, deadline), deadline, use_cp_sat)
    if answer.solution and (found := faults(problem, answer.solution)):
        raise AssertionError(f"the solver made a plan that its checker refuses: {found[0]}")
    if answer.status == "infeasible" and with_conflicts:
        return Answer("infeasible", conflicts=explain(problem, max(deadline, time.monotonic() + _LEAST_TO_EXPLAIN)))
    return answer


def _answer(domains: Domains, deadline: float, use_cp_sat: bool) -> Answer:
    def share(fraction: float) -> float:
        return time.monotonic() + fraction * (deadline - time.monotonic())

    if domains.proves_impossible:
        return Answer("infeasible")
    has_cp_sat = use_cp_sat and cpsat.can_take(domains)
    is_small = math.prod(bits.bit_count() for bits in domains.of) <= _SMALL
    best = search(domains, deadline, _STEPS_PER_TASK * len(domains.of) + 50)
    answer = Answer("feasible" if best else "timeout", best)
    if is_small or not best:
        # A proof is likely only for a small problem, and matters most when there is no plan yet.
        answer = enumerate_plans(domains, share((0.2 if best else 0.6) if is_small else 0.1), best)
    seed, until = 0, share(0.4) if has_cp_sat else deadline
    while answer.status == "timeout" and time.monotonic() < until:
        seed += 1
        if best := search(domains, until, 2**seed * _STEPS_PER_TASK * len(domains.of), seed):
            answer = Answer("feasible", best)
    if has_cp_sat and answer.status in ("feasible", "timeout") and time.monotonic() < deadline:
        return cpsat.optimise(domains, deadline, answer.solution)
    return answer
