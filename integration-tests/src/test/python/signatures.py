"""Prints the public classes, fields and methods of a Python file, one on each line, without importing it."""

import ast
import sys
from pathlib import Path

for owner in ast.parse(Path(sys.argv[1]).read_text(encoding="utf-8")).body:
    if isinstance(owner, ast.ClassDef):
        for base in [ast.unparse(each) for each in owner.bases] or [""]:
            print(f"class {owner.name}({base})")
        fields = [each for each in owner.body if isinstance(each, ast.AnnAssign)]
        for position, field in enumerate(fields):
            default = f" = {ast.unparse(field.value)}" if field.value else ""
            print(f"{owner.name} field {position}: {ast.unparse(field.target)}{default}")
        for method in owner.body:
            if isinstance(method, ast.FunctionDef) and (method.name[0] != "_" or method.name == "_transform"):
                print(f"{owner.name}.{method.name}({', '.join(each.arg for each in method.args.args)})")
