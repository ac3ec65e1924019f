import subprocess
import sys


def command_line(*words):
    return subprocess.run([sys.executable, "-m", "dovetail", *words], capture_output=True, text=True)
