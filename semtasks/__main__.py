from semtasks.cli.app import main

main()
