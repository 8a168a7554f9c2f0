"""The classifiers, and the file that holds one."""
