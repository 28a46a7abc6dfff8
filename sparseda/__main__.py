from sparseda.cli import main

main(prog_name="sparseda")
