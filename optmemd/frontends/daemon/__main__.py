from optmemd.frontends.daemon.main import main

main()
