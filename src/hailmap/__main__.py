from hailmap.cli.app import main

main()
