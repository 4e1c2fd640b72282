from textsvm.cli import main

main()
