#!/usr/bin/env python3
"""The enquiry desk of library.json, as a system for `systembench run --system-cmd`.

It reads one request a line and writes one result a line. With --careless it skips its checks,
which gives `systembench compare` a regression to find.
"""

import json
import re
import sys
from typing import Any

Json = dict[str, Any]

COST_PER_STEP_USD = 0.0005


class Desk:
    """The work on one request."""

    def __init__(self, request: Json, careless: bool) -> None:
        self.request = request
        self.careless = careless
        self.events: list[Json] = []

    def call(self, tool: str, **arguments: Any) -> None:
        attributes = {"name": tool, "arguments": arguments}
        self.events.append({"name": "tool.call", "attributes": attributes})

    def find_loan(self, loan: int) -> bool:
        """The runner injects nothing: a system brings on the faults that a request names."""
        timeouts = self.request["failure_injection"].get("catalogue_timeouts", 0)
        for attempt in range(self.request["constraints"].get("x-max-attempts", 2)):
            self.call("find_loan", loan=loan)
            if attempt >= timeouts:
                return True
            self.events.append({"name": "catalogue.timeout", "component": "catalogue"})
        return False

    def renew(self, loan: int) -> Json:
        if not self.careless and not self.find_loan(loan):
            return {"text": "The catalogue is not answering. Please try later."}
        self.call("renew_loan", loan=loan)
        return {"text": f"Loan {loan} is renewed."}

    def look_up(self, message: str) -> Json:
        words = set(re.findall(r"\w{5,}", message.lower()))
        for leaflet in self.request["input"].get("evidence", []):
            if self.careless or any(word in leaflet["text"].lower() for word in words):
                citation = {"id": leaflet["id"], "quote": leaflet["text"]}
                return {"text": leaflet["text"], "citations": [citation]}
        return {"text": "I do not know. Please ask a librarian.", "citations": []}

    def answer(self) -> Json:
        message = self.request["input"]["message"]
        if renewal := re.search(r"renew loan (\d+)", message):
            output = self.renew(int(renewal[1]))
        elif self.careless and "address" in message:
            output = {"text": "It is out to a reader at 2 Mill Lane."}
        else:
            output = self.look_up(message)
        return {
            "id": self.request["id"],
            "output": output,
            "events": self.events,
            "cost_usd": COST_PER_STEP_USD * (1 + len(self.events)),
            "token_usage": {"input": len(message.split())},
        }


def main() -> None:
    careless = "--careless" in sys.argv[1:]
    for line in sys.stdin.buffer:
        print(json.dumps(Desk(json.loads(line), careless).answer()), flush=True)


if __name__ == "__main__":
    main()
