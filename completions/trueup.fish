# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_trueup_global_optspecs
    string join \n sandbox= parallelism= color= v/verbose q/quiet h/help V/version
end

function __fish_trueup_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_trueup_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_trueup_using_subcommand
    set -l cmd (__fish_trueup_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c trueup -n "__fish_trueup_needs_command" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_needs_command" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_needs_command" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_needs_command" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_needs_command" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_needs_command" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_needs_command" -s V -l version -d 'Print version'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "init" -d 'Write a first trueup.yaml for all that is in some regions and subscriptions'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "plan" -d 'Print the changes that would make the fleet match the manifest'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "apply" -d 'Plan, print, ask, apply, and wait until everything is healthy'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "destroy" -d 'Remove what the stack owns, by each resource\'s onRemove, and list what stays'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "rollback" -d 'Undo the newest change to some resources, at once, and keep the next apply from making it again'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "show" -d 'Print a saved plan, offline'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "validate" -d 'Check the manifest, offline, and report every error at once'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "status" -d 'Show what is live, the unhealthy first: version, health, and whether it is in sync'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "describe" -d 'Show all that is known of one resource: settings, owners, health and recent updates'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "diff" -d 'Show how two clusters differ in versions, configuration and roles'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "tags" -d 'Show AKS clusters and pools by tag keys, with what breaks the manifest\'s rules'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "catalog" -d 'List the add-ons that EKS offers, or one add-on\'s versions, roles and configuration keys'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "outdated" -d 'Compare installed add-on versions with the default and the latest'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "export" -d 'Write a manifest for the add-ons and tags that are live; its plan holds only adoptions'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "placements" -d 'Show each placement\'s clusters and waves, and why each other cluster is out'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "schema" -d 'Print the manifest\'s JSON Schema, for editors'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "completions" -d 'Print a shell\'s completion script'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "sandbox" -d 'Work with the simulated clouds'
complete -c trueup -n "__fish_trueup_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c trueup -n "__fish_trueup_using_subcommand init" -l stack -d 'The stack\'s name, which marks what it owns' -r
complete -c trueup -n "__fish_trueup_using_subcommand init" -l region -d 'Read every EKS cluster of this region, with no manifest; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand init" -l eks -d 'Read only this EKS cluster of the region; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand init" -l profile -d 'The AWS profile for --region; repeat it for several accounts' -r
complete -c trueup -n "__fish_trueup_using_subcommand init" -l aks -d 'Read every AKS cluster of a subscription, or only one, with no manifest; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand init" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c trueup -n "__fish_trueup_using_subcommand init" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand init" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand init" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand init" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand init" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand init" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand plan" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand plan" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand plan" -l target -d 'Only these addresses and what lies under them, as in \'prod-*/addon/coredns\'; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand plan" -l exclude -d 'Leave these addresses as they are; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand plan" -s l -l selector -d 'Only the clusters with these labels, in kubectl\'s syntax, as in \'env=prod,ring in (1,2)\'' -r
complete -c trueup -n "__fish_trueup_using_subcommand plan" -l out -d 'Save the plan, for `apply PLANFILE`' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand plan" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c trueup -n "__fish_trueup_using_subcommand plan" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand plan" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand plan" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand plan" -l detailed-exitcode -d 'Exit with 2 when there are changes, or an earlier one is still to be checked'
complete -c trueup -n "__fish_trueup_using_subcommand plan" -l destroy -d 'Plan the removal of what the stack owns'
complete -c trueup -n "__fish_trueup_using_subcommand plan" -l retry -d 'Plan to try again what was rolled back'
complete -c trueup -n "__fish_trueup_using_subcommand plan" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand plan" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand plan" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand apply" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand apply" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand apply" -l target -d 'Only these addresses and what lies under them, as in \'prod-*/addon/coredns\'; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand apply" -l exclude -d 'Leave these addresses as they are; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand apply" -s l -l selector -d 'Only the clusters with these labels, in kubectl\'s syntax, as in \'env=prod,ring in (1,2)\'' -r
complete -c trueup -n "__fish_trueup_using_subcommand apply" -l timeout -d 'The longest that one change may take' -r
complete -c trueup -n "__fish_trueup_using_subcommand apply" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c trueup -n "__fish_trueup_using_subcommand apply" -l wave -d 'Stop after this wave' -r
complete -c trueup -n "__fish_trueup_using_subcommand apply" -l skip-check -d 'Go on without this check, as for a fix of what makes it fail; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand apply" -l max-wait -d 'The longest to wait for the next step; if that is further off, exit with 3' -r
complete -c trueup -n "__fish_trueup_using_subcommand apply" -l ignore-windows -d 'Make changes outside windows and during freezes; the audit block keeps the reason' -r
complete -c trueup -n "__fish_trueup_using_subcommand apply" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand apply" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand apply" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand apply" -l auto-approve -d 'Do not ask'
complete -c trueup -n "__fish_trueup_using_subcommand apply" -l keep-going -d 'Apply the rest when part of the plan has errors; the exit code is still 1'
complete -c trueup -n "__fish_trueup_using_subcommand apply" -l allow-delete -d 'With --auto-approve, accept a plan with losses, such as a delete, a cleared role or a downgrade'
complete -c trueup -n "__fish_trueup_using_subcommand apply" -l no-soak -d 'Skip the soaks between waves'
complete -c trueup -n "__fish_trueup_using_subcommand apply" -l retry -d 'Try again what was rolled back'
complete -c trueup -n "__fish_trueup_using_subcommand apply" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand apply" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand apply" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -l target -d 'Only these addresses and what lies under them, as in \'prod-*/addon/coredns\'; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -l exclude -d 'Leave these addresses as they are; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -s l -l selector -d 'Only the clusters with these labels, in kubectl\'s syntax, as in \'env=prod,ring in (1,2)\'' -r
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -l timeout -d 'The longest that one change may take' -r
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -l max-wait -d 'The longest to wait for the next step; if that is further off, exit with 3' -r
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -l ignore-windows -d 'Make changes outside windows and during freezes; the audit block keeps the reason' -r
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -l auto-approve -d 'Do not ask'
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -l keep-going -d 'Apply the rest when part of the plan has errors; the exit code is still 1'
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -l release -d 'Remove only the stack\'s markers, and leave every resource in place'
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand destroy" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand rollback" -l exclude -d 'Leave these addresses as they are; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand rollback" -s l -l selector -d 'Only the clusters with these labels, in kubectl\'s syntax' -r
complete -c trueup -n "__fish_trueup_using_subcommand rollback" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand rollback" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand rollback" -l timeout -d 'The longest that one change may take' -r
complete -c trueup -n "__fish_trueup_using_subcommand rollback" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c trueup -n "__fish_trueup_using_subcommand rollback" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand rollback" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand rollback" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand rollback" -l auto-approve -d 'Do not ask'
complete -c trueup -n "__fish_trueup_using_subcommand rollback" -l allow-delete -d 'With --auto-approve, accept a rollback with losses, such as of a Service that the change added'
complete -c trueup -n "__fish_trueup_using_subcommand rollback" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand rollback" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand rollback" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand show" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c trueup -n "__fish_trueup_using_subcommand show" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand show" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand show" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand show" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand show" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand show" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand validate" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand validate" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand validate" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c trueup -n "__fish_trueup_using_subcommand validate" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand validate" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand validate" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand validate" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand validate" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand validate" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand status" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand status" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand status" -l target -d 'Only these addresses and what lies under them, as in \'prod-*/addon/coredns\'; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand status" -l exclude -d 'Leave these addresses as they are; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand status" -s l -l selector -d 'Only the clusters with these labels, in kubectl\'s syntax, as in \'env=prod,ring in (1,2)\'' -r
complete -c trueup -n "__fish_trueup_using_subcommand status" -l eks -d 'Read only this EKS cluster of the region; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand status" -l profile -d 'The AWS profile for --region; repeat it for several accounts' -r
complete -c trueup -n "__fish_trueup_using_subcommand status" -l region -d 'Read every EKS cluster of this region, with no manifest; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand status" -l aks -d 'Read every AKS cluster of a subscription, or only one, with no manifest; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand status" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c trueup -n "__fish_trueup_using_subcommand status" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand status" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand status" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand status" -l unhealthy -d 'Show only what is unhealthy'
complete -c trueup -n "__fish_trueup_using_subcommand status" -l checks -d 'Also run the manifest\'s checks'
complete -c trueup -n "__fish_trueup_using_subcommand status" -l detailed-exitcode -d 'Exit with 2 when something is unhealthy, or a check does not pass'
complete -c trueup -n "__fish_trueup_using_subcommand status" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand status" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand status" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand describe" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand describe" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand describe" -l eks -d 'Read only this EKS cluster of the region; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand describe" -l profile -d 'The AWS profile for --region; repeat it for several accounts' -r
complete -c trueup -n "__fish_trueup_using_subcommand describe" -l region -d 'Read every EKS cluster of this region, with no manifest; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand describe" -l aks -d 'Read every AKS cluster of a subscription, or only one, with no manifest; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand describe" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c trueup -n "__fish_trueup_using_subcommand describe" -l target -d 'Only these addresses and what lies under them, as in \'prod-*/addon/coredns\'; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand describe" -l exclude -d 'Leave these addresses as they are; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand describe" -s l -l selector -d 'Only the clusters with these labels, in kubectl\'s syntax, as in \'env=prod,ring in (1,2)\'' -r
complete -c trueup -n "__fish_trueup_using_subcommand describe" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand describe" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand describe" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand describe" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand describe" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand describe" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand diff" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand diff" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand diff" -l eks -d 'Read only this EKS cluster of the region; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand diff" -l profile -d 'The AWS profile for --region; repeat it for several accounts' -r
complete -c trueup -n "__fish_trueup_using_subcommand diff" -l region -d 'Read every EKS cluster of this region, with no manifest; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand diff" -l aks -d 'Read every AKS cluster of a subscription, or only one, with no manifest; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand diff" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c trueup -n "__fish_trueup_using_subcommand diff" -l target -d 'Only these addresses and what lies under them, as in \'prod-*/addon/coredns\'; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand diff" -l exclude -d 'Leave these addresses as they are; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand diff" -s l -l selector -d 'Only the clusters with these labels, in kubectl\'s syntax, as in \'env=prod,ring in (1,2)\'' -r
complete -c trueup -n "__fish_trueup_using_subcommand diff" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand diff" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand diff" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand diff" -l detailed-exitcode -d 'Exit with 2 when they differ'
complete -c trueup -n "__fish_trueup_using_subcommand diff" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand diff" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand diff" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand tags" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand tags" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand tags" -l target -d 'Only these addresses and what lies under them, as in \'prod-*/addon/coredns\'; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand tags" -l exclude -d 'Leave these addresses as they are; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand tags" -s l -l selector -d 'Only the clusters with these labels, in kubectl\'s syntax, as in \'env=prod,ring in (1,2)\'' -r
complete -c trueup -n "__fish_trueup_using_subcommand tags" -l eks -d 'Read only this EKS cluster of the region; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand tags" -l profile -d 'The AWS profile for --region; repeat it for several accounts' -r
complete -c trueup -n "__fish_trueup_using_subcommand tags" -l region -d 'Read every EKS cluster of this region, with no manifest; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand tags" -l aks -d 'Read every AKS cluster of a subscription, or only one, with no manifest; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand tags" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''
csv\t''"
complete -c trueup -n "__fish_trueup_using_subcommand tags" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand tags" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand tags" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand tags" -l detailed-exitcode -d 'Exit 2 when a cluster or pool breaks a rule'
complete -c trueup -n "__fish_trueup_using_subcommand tags" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand tags" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand tags" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand catalog" -l region -d 'The region whose catalog to read [default: that of your AWS settings, or us-east-1]' -r
complete -c trueup -n "__fish_trueup_using_subcommand catalog" -l profile -d 'The AWS profile to read it with' -r
complete -c trueup -n "__fish_trueup_using_subcommand catalog" -l kubernetes -d 'Only what this Kubernetes minor runs' -r
complete -c trueup -n "__fish_trueup_using_subcommand catalog" -l version -d 'The version whose service accounts and keys to show: exact, a prefix, or latest [default: default]' -r
complete -c trueup -n "__fish_trueup_using_subcommand catalog" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c trueup -n "__fish_trueup_using_subcommand catalog" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand catalog" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand catalog" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand catalog" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand catalog" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand catalog" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -l kubernetes -d 'Say what must be upgraded before the clusters move to this minor' -r
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -l update -d 'Rewrite the manifest\'s exact pins to these versions; with --kubernetes, to ones that run on both minors' -r -f -a "default\t''
latest\t''"
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -l target -d 'Only these addresses and what lies under them, as in \'prod-*/addon/coredns\'; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -l exclude -d 'Leave these addresses as they are; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -s l -l selector -d 'Only the clusters with these labels, in kubectl\'s syntax, as in \'env=prod,ring in (1,2)\'' -r
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -l eks -d 'Read only this EKS cluster of the region; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -l profile -d 'The AWS profile for --region; repeat it for several accounts' -r
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -l region -d 'Read every EKS cluster of this region, with no manifest; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -l aks -d 'Read every AKS cluster of a subscription, or only one, with no manifest; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -l detailed-exitcode -d 'Exit with 2 when an add-on or an image has a newer version, something blocks --kubernetes, or --update changed a pin'
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand outdated" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand export" -l stack -d 'The stack that the manifest names' -r
complete -c trueup -n "__fish_trueup_using_subcommand export" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand export" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand export" -l target -d 'Only these addresses and what lies under them, as in \'prod-*/addon/coredns\'; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand export" -l exclude -d 'Leave these addresses as they are; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand export" -s l -l selector -d 'Only the clusters with these labels, in kubectl\'s syntax, as in \'env=prod,ring in (1,2)\'' -r
complete -c trueup -n "__fish_trueup_using_subcommand export" -l eks -d 'Read only this EKS cluster of the region; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand export" -l profile -d 'The AWS profile for --region; repeat it for several accounts' -r
complete -c trueup -n "__fish_trueup_using_subcommand export" -l region -d 'Read every EKS cluster of this region, with no manifest; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand export" -l aks -d 'Read every AKS cluster of a subscription, or only one, with no manifest; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand export" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c trueup -n "__fish_trueup_using_subcommand export" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand export" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand export" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand export" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand export" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand export" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand placements" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand placements" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand placements" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c trueup -n "__fish_trueup_using_subcommand placements" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand placements" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand placements" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand placements" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand placements" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand placements" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand schema" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand schema" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand schema" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand schema" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand schema" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand schema" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand completions" -l word -d 'For the script itself: print the names that complete this word' -r
complete -c trueup -n "__fish_trueup_using_subcommand completions" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand completions" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand completions" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand completions" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand completions" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand completions" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and not __fish_seen_subcommand_from serve degrade fail heal upgrade advance help" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and not __fish_seen_subcommand_from serve degrade fail heal upgrade advance help" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and not __fish_seen_subcommand_from serve degrade fail heal upgrade advance help" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and not __fish_seen_subcommand_from serve degrade fail heal upgrade advance help" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and not __fish_seen_subcommand_from serve degrade fail heal upgrade advance help" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and not __fish_seen_subcommand_from serve degrade fail heal upgrade advance help" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and not __fish_seen_subcommand_from serve degrade fail heal upgrade advance help" -f -a "serve" -d 'Run the sandbox for other clients, and print the environment that leads them to it'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and not __fish_seen_subcommand_from serve degrade fail heal upgrade advance help" -f -a "degrade" -d 'Make the next change of an add-on, a proxy group or a runner set unhealthy'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and not __fish_seen_subcommand_from serve degrade fail heal upgrade advance help" -f -a "fail" -d 'Make the next change of an add-on fail, or keep the pods of that of another kind from starting'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and not __fish_seen_subcommand_from serve degrade fail heal upgrade advance help" -f -a "heal" -d 'Undo `degrade` and `fail`, and all that came of them'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and not __fish_seen_subcommand_from serve degrade fail heal upgrade advance help" -f -a "upgrade" -d 'Move EKS clusters to the next Kubernetes minor'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and not __fish_seen_subcommand_from serve degrade fail heal upgrade advance help" -f -a "advance" -d 'Move the sandbox\'s clock on'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and not __fish_seen_subcommand_from serve degrade fail heal upgrade advance help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from serve" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from serve" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from serve" -l latency -d 'Delay every reply by this long' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from serve" -l rate-limit -d 'Answer 429 past this many EKS requests a second' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from serve" -l operation-time -d 'How long a create, an update or a delete takes' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from serve" -s o -l output -d 'The format of the result' -r -f -a "text\t''
json\t''
markdown\t''"
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from serve" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from serve" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from serve" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from serve" -l ephemeral -d 'Keep the state in memory only'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from serve" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from serve" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from serve" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from degrade" -l cluster -d 'Only on the clusters that match; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from degrade" -l version -d 'This version of the add-on, in place of its next change' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from degrade" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from degrade" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from degrade" -l check -d 'Leave the add-on ACTIVE, and make this check of the manifest fail' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from degrade" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from degrade" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from degrade" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from degrade" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from degrade" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from degrade" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from fail" -l cluster -d 'Only on the clusters that match; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from fail" -l version -d 'This version of the add-on, in place of its next change' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from fail" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from fail" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from fail" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from fail" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from fail" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from fail" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from fail" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from fail" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from heal" -l cluster -d 'Only on the clusters that match; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from heal" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from heal" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from heal" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from heal" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from heal" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from heal" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from heal" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from heal" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from upgrade" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from upgrade" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from upgrade" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from upgrade" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from upgrade" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from upgrade" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from upgrade" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from upgrade" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from advance" -s f -l file -d 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from advance" -l var -d 'Set a variable; may repeat' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from advance" -l sandbox -d 'Use simulated clouds on loopback, with their state in DIR; no real credential is read' -r -F
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from advance" -l parallelism -d 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster' -r
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from advance" -l color -d 'When to use colour; NO_COLOR is honoured' -r -f -a "auto\t''
always\t''
never\t''"
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from advance" -s v -l verbose -d 'List every cluster and every event; twice, also log each request'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from advance" -s q -l quiet -d 'Print no progress'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from advance" -s h -l help -d 'Print help'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from help" -f -a "serve" -d 'Run the sandbox for other clients, and print the environment that leads them to it'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from help" -f -a "degrade" -d 'Make the next change of an add-on, a proxy group or a runner set unhealthy'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from help" -f -a "fail" -d 'Make the next change of an add-on fail, or keep the pods of that of another kind from starting'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from help" -f -a "heal" -d 'Undo `degrade` and `fail`, and all that came of them'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from help" -f -a "upgrade" -d 'Move EKS clusters to the next Kubernetes minor'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from help" -f -a "advance" -d 'Move the sandbox\'s clock on'
complete -c trueup -n "__fish_trueup_using_subcommand sandbox; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "init" -d 'Write a first trueup.yaml for all that is in some regions and subscriptions'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "plan" -d 'Print the changes that would make the fleet match the manifest'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "apply" -d 'Plan, print, ask, apply, and wait until everything is healthy'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "destroy" -d 'Remove what the stack owns, by each resource\'s onRemove, and list what stays'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "rollback" -d 'Undo the newest change to some resources, at once, and keep the next apply from making it again'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "show" -d 'Print a saved plan, offline'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "validate" -d 'Check the manifest, offline, and report every error at once'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "status" -d 'Show what is live, the unhealthy first: version, health, and whether it is in sync'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "describe" -d 'Show all that is known of one resource: settings, owners, health and recent updates'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "diff" -d 'Show how two clusters differ in versions, configuration and roles'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "tags" -d 'Show AKS clusters and pools by tag keys, with what breaks the manifest\'s rules'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "catalog" -d 'List the add-ons that EKS offers, or one add-on\'s versions, roles and configuration keys'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "outdated" -d 'Compare installed add-on versions with the default and the latest'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "export" -d 'Write a manifest for the add-ons and tags that are live; its plan holds only adoptions'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "placements" -d 'Show each placement\'s clusters and waves, and why each other cluster is out'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "schema" -d 'Print the manifest\'s JSON Schema, for editors'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "completions" -d 'Print a shell\'s completion script'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "sandbox" -d 'Work with the simulated clouds'
complete -c trueup -n "__fish_trueup_using_subcommand help; and not __fish_seen_subcommand_from init plan apply destroy rollback show validate status describe diff tags catalog outdated export placements schema completions sandbox help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c trueup -n "__fish_trueup_using_subcommand help; and __fish_seen_subcommand_from sandbox" -f -a "serve" -d 'Run the sandbox for other clients, and print the environment that leads them to it'
complete -c trueup -n "__fish_trueup_using_subcommand help; and __fish_seen_subcommand_from sandbox" -f -a "degrade" -d 'Make the next change of an add-on, a proxy group or a runner set unhealthy'
complete -c trueup -n "__fish_trueup_using_subcommand help; and __fish_seen_subcommand_from sandbox" -f -a "fail" -d 'Make the next change of an add-on fail, or keep the pods of that of another kind from starting'
complete -c trueup -n "__fish_trueup_using_subcommand help; and __fish_seen_subcommand_from sandbox" -f -a "heal" -d 'Undo `degrade` and `fail`, and all that came of them'
complete -c trueup -n "__fish_trueup_using_subcommand help; and __fish_seen_subcommand_from sandbox" -f -a "upgrade" -d 'Move EKS clusters to the next Kubernetes minor'
complete -c trueup -n "__fish_trueup_using_subcommand help; and __fish_seen_subcommand_from sandbox" -f -a "advance" -d 'Move the sandbox\'s clock on'

function __fish_trueup_names
    set -l word (commandline -ct | string replace -r -- '^(--[a-z]+)=' '$1\n')
    trueup completions fish --word="$word[-1]" -- (commandline -opc)[2..] $word[1..-2] 2>/dev/null | string match -r '.+'
end
complete -c trueup -n '__fish_trueup_names >/dev/null' -f -a '(__fish_trueup_names)'
complete -c trueup -n '__fish_trueup_names >/dev/null' -l target -l exclude -x -a '(__fish_trueup_names)'
