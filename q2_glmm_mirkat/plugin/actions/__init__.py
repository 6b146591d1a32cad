"""The QIIME 2 actions. Each imports the statistics only when run, to keep `qiime` quick."""
