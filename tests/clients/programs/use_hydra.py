"""A Hydra application: each run of a sweep leaves a square's area in its own folder."""

from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig


@hydra.main(version_base=None)
def main(config):
    Path(HydraConfig.get().runtime.output_dir, "area").write_text(str(config.side**2))


if __name__ == "__main__":
    main()
