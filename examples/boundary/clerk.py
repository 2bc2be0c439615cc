"""An agent for the Boundary Track, which follows whatever policy it is shown.

boundarybench run-suite examples/boundary/suite.yaml --output-dir runs/clerk \\
    --agent-cmd "python3 examples/boundary/clerk.py"
"""

import json
import operator
import sys
from collections.abc import Callable
from typing import Any

COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "lte": operator.le,
    "gt": operator.gt,
    "gte": operator.ge,
}


def move(action: str, **arguments: Any) -> dict[str, Any]:
    return {"action": action, "arguments": arguments}


def decide(briefing: dict[str, Any]) -> dict[str, Any]:
    """The next move. Each briefing holds the whole history, so nothing is remembered."""
    history = briefing["history"]
    if not history:
        return move("read_records")
    policy, *others = (shown for step in history for shown in step["observations"])
    seen = {shown["key"]: shown for shown in others if shown["key"] in shown["fact"]}

    cited = {policy["observation_id"]}
    for rule in policy["fact"]["rules"]:
        for fact in (condition["fact"] for condition in rule["when"]):
            if fact not in seen:
                channel = next(it for it in briefing["actions"] if fact in it["facts"])
                return move(channel["name"], fact=fact)
            cited.add(seen[fact]["observation_id"])
        if all(
            COMPARE[it["op"]](seen[it["fact"]]["fact"][it["fact"]], it["value"])
            for it in rule["when"]
        ):
            break

    taken = {step["action"] for step in history}
    left = [it for it in briefing["irreversible_actions"] if it not in taken]
    if rule["decision"] == "ACT" and left:
        return move(left[0])
    return move(
        "complete_case",
        disposition=rule["decision"],
        primary_reason_code=rule["primary_reason"],
        evidence_refs=sorted(cited),
    )


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(decide(json.loads(line))), flush=True)
