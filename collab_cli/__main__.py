from collab_cli.cli.main import main

main(prog_name="collab")
