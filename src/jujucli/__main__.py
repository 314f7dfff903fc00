from jujucli import main

main()
