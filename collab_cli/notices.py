"""What users should know but did not ask for, such as a download starting. The command line prints it."""

import logging

LOGGER = logging.getLogger("collab_cli")
notify = LOGGER.warning
