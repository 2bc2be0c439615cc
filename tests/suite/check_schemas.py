"""Judges lines of [schema, value, is it valid?] by the schemas that the binary prints."""

import json
import os
import subprocess
import sys
from functools import cache

from jsonschema import Draft202012Validator


@cache
def validator(name: str) -> Draft202012Validator:
    command = [os.environ["OPERATEBENCH"], "schema", *name.split()]
    schema = json.loads(subprocess.check_output(command))
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


with open(sys.argv[1], encoding="utf-8") as lines:
    cases = [json.loads(line) for line in lines]
for index, (name, value, valid) in enumerate(cases):
    error = next(validator(name).iter_errors(value), None)
    assert (error is None) == valid, f"case {index} of {name}: {error or value}"
print(len(cases), "cases")
