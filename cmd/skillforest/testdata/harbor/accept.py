"""Has Harbor's own package read a task or a trajectory. It exits 1 if Harbor refuses it."""

import sys
from pathlib import Path

from harbor.models.task.task import Task
from harbor.utils.trajectory_validator import TrajectoryValidator

path = Path(sys.argv[1])
if path.is_dir():
    task = Task(path)
    if not Task.is_valid_dir(path) or not task.paths.solve_path.exists():
        sys.exit("not a whole task")
    print(task.name, task.config.environment.workdir, task.config.environment.network_mode.value)
    print(task.instruction)
else:
    validator = TrajectoryValidator()
    if not validator.validate(path):
        sys.exit("\n".join(validator.get_errors()))
