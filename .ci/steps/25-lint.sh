make --keep-going lint-python lint-web
