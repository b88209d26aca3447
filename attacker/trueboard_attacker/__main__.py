from trueboard_attacker.cli import main

main()
