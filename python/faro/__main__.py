"""The faro command. It finds Java and Spark, and runs the tools in faro.jar."""

from __future__ import annotations

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from faro import _jars

_USAGE = """usage: faro COMMAND

  qualify LOG...    Rank the applications and queries in Spark's event logs by what Faro would gain.
  verify FILE...    Run your SQL files with the rules off and on, and compare answers and times.
  compare LOG LOG   Put two runs side by side, query by query.
  doctor            Say what this host can do, what stops it, and the fix.
  check [OPTION...] Move verified data between a cluster's executors. The options are spark-submit's.
  jars              Print the paths of Faro's jars, for spark-submit's --jars.
  --version         Print Faro's version.

After qualify, verify, compare and doctor, --help lists the options."""


def _java() -> str:
    home = os.environ.get("JAVA_HOME")
    # A conda environment may have its own Java, and need not be activated.
    path = os.path.join(home, "bin") if home else os.pathsep.join([*os.get_exec_path(), f"{sys.prefix}/lib/jvm/bin"])
    java = shutil.which("java", path=path)
    if java is None:
        raise FileNotFoundError(
            f"JAVA_HOME is {home!r}, which has no bin/java. Correct it or unset it"
            if home
            else "Java is missing. Install Java 17 or newer, such as the package openjdk-17-jre-headless, "
            "or set JAVA_HOME"
        )
    banner = subprocess.run([java, "-version"], capture_output=True, text=True, errors="replace").stderr
    version = re.search(r'version "(?:1\.)?(\d+)', banner)
    if version and int(version[1]) < 17:
        raise OSError(f"Faro needs Java 17 or newer, but {java} is Java {version[1]}. Set JAVA_HOME to a newer one")
    return java


def _spark_home() -> Path:
    named = os.environ.get("SPARK_HOME")
    if named:
        if not Path(named, "jars").is_dir():
            raise FileNotFoundError(f"SPARK_HOME is {named!r}, which has no folder jars. Correct it or unset it")
        return Path(named)
    pyspark = importlib.util.find_spec("pyspark")
    if pyspark is None or pyspark.origin is None or not Path(pyspark.origin).with_name("jars").is_dir():
        raise FileNotFoundError("This command needs Spark's jars. Run 'pip install pyspark', or set SPARK_HOME")
    return Path(pyspark.origin).parent


def _command(name: str, arguments: list[str]) -> list[str]:
    jar = str(_jars.find()[0])
    if name == "doctor":
        return [_java(), "-jar", jar, name, *arguments]
    home = _spark_home()
    if name in ("check", "verify"):
        java = Path(_java())
        if java.is_relative_to(f"{sys.prefix}/lib/jvm"):
            os.environ["JAVA_HOME"] = str(java.parents[1])
        os.environ["SPARK_HOME"] = str(home)
        words = ["--", *arguments] if name == "check" else [*arguments, "--"]
        end = words.index("--")
        for_spark = [word for word in words[end:] if word != "--"]
        return [str(home / "bin" / "spark-submit"), *for_spark, jar, name, *words[:end]]
    hadoop = [os.environ.get(variable) for variable in ("HADOOP_CONF_DIR", "SPARK_DIST_CLASSPATH")]
    class_path = os.pathsep.join(filter(None, [jar, str(home / "jars" / "*"), *hadoop]))
    return [_java(), "--enable-native-access=ALL-UNNAMED", "-cp", class_path, "io.faro.cli.Main", name, *arguments]


def main() -> int:
    name, *arguments = sys.argv[1:] or [""]
    try:
        if name in ("help", "-h", "--help"):
            print(_USAGE)
        elif name == "--version":
            print(f"faro {_jars.version()}")
        elif name == "jars":
            print(",".join(map(str, _jars.find())))
        elif name in ("qualify", "verify", "compare", "doctor", "check"):
            command = _command(name, arguments)
            os.execv(command[0], command)
        else:
            print(f"faro: there is no command {name!r}\n{_USAGE}" if name else _USAGE, file=sys.stderr)
            return 2
    except OSError as error:
        print(f"faro: {error}", file=sys.stderr)
        return 2 if name == "verify" else 1  # There, 1 says that answers differ.
    return 0


if __name__ == "__main__":
    sys.exit(main())
