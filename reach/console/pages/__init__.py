"""One module for each subject of the console. Importing one registers its pages."""
