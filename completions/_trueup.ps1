
using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'trueup' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $before = @($commandAst.CommandElements | Where-Object { $_.Extent.EndOffset -lt $cursorPosition } |
        Select-Object -Skip 1 | ForEach-Object { $_.Extent.Text.Trim("'", '"') })
    $names = @(& trueup completions powershell "--word=$wordToComplete" '--' @before 2>$null)
    if ($names.Count -gt 0) {
        return $names | ForEach-Object { [CompletionResult]::new($_) }
    }

    $commandElements = $commandAst.CommandElements
    $command = @(
        'trueup'
        for ($i = 1; $i -lt $commandElements.Count; $i++) {
            $element = $commandElements[$i]
            if ($element -isnot [StringConstantExpressionAst] -or
                $element.StringConstantType -ne [StringConstantType]::BareWord -or
                $element.Value.StartsWith('-') -or
                $element.Value -eq $wordToComplete) {
                break
        }
        $element.Value
    }) -join ';'

    $completions = @(switch ($command) {
        'trueup' {
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('init', 'init', [CompletionResultType]::ParameterValue, 'Write a first trueup.yaml for all that is in some regions and subscriptions')
            [CompletionResult]::new('plan', 'plan', [CompletionResultType]::ParameterValue, 'Print the changes that would make the fleet match the manifest')
            [CompletionResult]::new('apply', 'apply', [CompletionResultType]::ParameterValue, 'Plan, print, ask, apply, and wait until everything is healthy')
            [CompletionResult]::new('destroy', 'destroy', [CompletionResultType]::ParameterValue, 'Remove what the stack owns, by each resource''s onRemove, and list what stays')
            [CompletionResult]::new('rollback', 'rollback', [CompletionResultType]::ParameterValue, 'Undo the newest change to some resources, at once, and keep the next apply from making it again')
            [CompletionResult]::new('show', 'show', [CompletionResultType]::ParameterValue, 'Print a saved plan, offline')
            [CompletionResult]::new('validate', 'validate', [CompletionResultType]::ParameterValue, 'Check the manifest, offline, and report every error at once')
            [CompletionResult]::new('status', 'status', [CompletionResultType]::ParameterValue, 'Show what is live, the unhealthy first: version, health, and whether it is in sync')
            [CompletionResult]::new('describe', 'describe', [CompletionResultType]::ParameterValue, 'Show all that is known of one resource: settings, owners, health and recent updates')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Show how two clusters differ in versions, configuration and roles')
            [CompletionResult]::new('tags', 'tags', [CompletionResultType]::ParameterValue, 'Show AKS clusters and pools by tag keys, with what breaks the manifest''s rules')
            [CompletionResult]::new('catalog', 'catalog', [CompletionResultType]::ParameterValue, 'List the add-ons that EKS offers, or one add-on''s versions, roles and configuration keys')
            [CompletionResult]::new('outdated', 'outdated', [CompletionResultType]::ParameterValue, 'Compare installed add-on versions with the default and the latest')
            [CompletionResult]::new('export', 'export', [CompletionResultType]::ParameterValue, 'Write a manifest for the add-ons and tags that are live; its plan holds only adoptions')
            [CompletionResult]::new('placements', 'placements', [CompletionResultType]::ParameterValue, 'Show each placement''s clusters and waves, and why each other cluster is out')
            [CompletionResult]::new('schema', 'schema', [CompletionResultType]::ParameterValue, 'Print the manifest''s JSON Schema, for editors')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Print a shell''s completion script')
            [CompletionResult]::new('sandbox', 'sandbox', [CompletionResultType]::ParameterValue, 'Work with the simulated clouds')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'trueup;init' {
            [CompletionResult]::new('--stack', '--stack', [CompletionResultType]::ParameterName, 'The stack''s name, which marks what it owns')
            [CompletionResult]::new('--region', '--region', [CompletionResultType]::ParameterName, 'Read every EKS cluster of this region, with no manifest; may repeat')
            [CompletionResult]::new('--eks', '--eks', [CompletionResultType]::ParameterName, 'Read only this EKS cluster of the region; may repeat')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'The AWS profile for --region; repeat it for several accounts')
            [CompletionResult]::new('--aks', '--aks', [CompletionResultType]::ParameterName, 'Read every AKS cluster of a subscription, or only one, with no manifest; may repeat')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;plan' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('--target', '--target', [CompletionResultType]::ParameterName, 'Only these addresses and what lies under them, as in ''prod-*/addon/coredns''; may repeat')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave these addresses as they are; may repeat')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--out', '--out', [CompletionResultType]::ParameterName, 'Save the plan, for `apply PLANFILE`')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('--detailed-exitcode', '--detailed-exitcode', [CompletionResultType]::ParameterName, 'Exit with 2 when there are changes, or an earlier one is still to be checked')
            [CompletionResult]::new('--destroy', '--destroy', [CompletionResultType]::ParameterName, 'Plan the removal of what the stack owns')
            [CompletionResult]::new('--retry', '--retry', [CompletionResultType]::ParameterName, 'Plan to try again what was rolled back')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;apply' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('--target', '--target', [CompletionResultType]::ParameterName, 'Only these addresses and what lies under them, as in ''prod-*/addon/coredns''; may repeat')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave these addresses as they are; may repeat')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The longest that one change may take')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--wave', '--wave', [CompletionResultType]::ParameterName, 'Stop after this wave')
            [CompletionResult]::new('--skip-check', '--skip-check', [CompletionResultType]::ParameterName, 'Go on without this check, as for a fix of what makes it fail; may repeat')
            [CompletionResult]::new('--max-wait', '--max-wait', [CompletionResultType]::ParameterName, 'The longest to wait for the next step; if that is further off, exit with 3')
            [CompletionResult]::new('--ignore-windows', '--ignore-windows', [CompletionResultType]::ParameterName, 'Make changes outside windows and during freezes; the audit block keeps the reason')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('--auto-approve', '--auto-approve', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--keep-going', '--keep-going', [CompletionResultType]::ParameterName, 'Apply the rest when part of the plan has errors; the exit code is still 1')
            [CompletionResult]::new('--allow-delete', '--allow-delete', [CompletionResultType]::ParameterName, 'With --auto-approve, accept a plan with losses, such as a delete, a cleared role or a downgrade')
            [CompletionResult]::new('--no-soak', '--no-soak', [CompletionResultType]::ParameterName, 'Skip the soaks between waves')
            [CompletionResult]::new('--retry', '--retry', [CompletionResultType]::ParameterName, 'Try again what was rolled back')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;destroy' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('--target', '--target', [CompletionResultType]::ParameterName, 'Only these addresses and what lies under them, as in ''prod-*/addon/coredns''; may repeat')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave these addresses as they are; may repeat')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The longest that one change may take')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--max-wait', '--max-wait', [CompletionResultType]::ParameterName, 'The longest to wait for the next step; if that is further off, exit with 3')
            [CompletionResult]::new('--ignore-windows', '--ignore-windows', [CompletionResultType]::ParameterName, 'Make changes outside windows and during freezes; the audit block keeps the reason')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('--auto-approve', '--auto-approve', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--keep-going', '--keep-going', [CompletionResultType]::ParameterName, 'Apply the rest when part of the plan has errors; the exit code is still 1')
            [CompletionResult]::new('--release', '--release', [CompletionResultType]::ParameterName, 'Remove only the stack''s markers, and leave every resource in place')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;rollback' {
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave these addresses as they are; may repeat')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The longest that one change may take')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('--auto-approve', '--auto-approve', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--allow-delete', '--allow-delete', [CompletionResultType]::ParameterName, 'With --auto-approve, accept a rollback with losses, such as of a Service that the change added')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;show' {
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;validate' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;status' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('--target', '--target', [CompletionResultType]::ParameterName, 'Only these addresses and what lies under them, as in ''prod-*/addon/coredns''; may repeat')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave these addresses as they are; may repeat')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--eks', '--eks', [CompletionResultType]::ParameterName, 'Read only this EKS cluster of the region; may repeat')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'The AWS profile for --region; repeat it for several accounts')
            [CompletionResult]::new('--region', '--region', [CompletionResultType]::ParameterName, 'Read every EKS cluster of this region, with no manifest; may repeat')
            [CompletionResult]::new('--aks', '--aks', [CompletionResultType]::ParameterName, 'Read every AKS cluster of a subscription, or only one, with no manifest; may repeat')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('--unhealthy', '--unhealthy', [CompletionResultType]::ParameterName, 'Show only what is unhealthy')
            [CompletionResult]::new('--checks', '--checks', [CompletionResultType]::ParameterName, 'Also run the manifest''s checks')
            [CompletionResult]::new('--detailed-exitcode', '--detailed-exitcode', [CompletionResultType]::ParameterName, 'Exit with 2 when something is unhealthy, or a check does not pass')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;describe' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('--eks', '--eks', [CompletionResultType]::ParameterName, 'Read only this EKS cluster of the region; may repeat')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'The AWS profile for --region; repeat it for several accounts')
            [CompletionResult]::new('--region', '--region', [CompletionResultType]::ParameterName, 'Read every EKS cluster of this region, with no manifest; may repeat')
            [CompletionResult]::new('--aks', '--aks', [CompletionResultType]::ParameterName, 'Read every AKS cluster of a subscription, or only one, with no manifest; may repeat')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--target', '--target', [CompletionResultType]::ParameterName, 'Only these addresses and what lies under them, as in ''prod-*/addon/coredns''; may repeat')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave these addresses as they are; may repeat')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;diff' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('--eks', '--eks', [CompletionResultType]::ParameterName, 'Read only this EKS cluster of the region; may repeat')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'The AWS profile for --region; repeat it for several accounts')
            [CompletionResult]::new('--region', '--region', [CompletionResultType]::ParameterName, 'Read every EKS cluster of this region, with no manifest; may repeat')
            [CompletionResult]::new('--aks', '--aks', [CompletionResultType]::ParameterName, 'Read every AKS cluster of a subscription, or only one, with no manifest; may repeat')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--target', '--target', [CompletionResultType]::ParameterName, 'Only these addresses and what lies under them, as in ''prod-*/addon/coredns''; may repeat')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave these addresses as they are; may repeat')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('--detailed-exitcode', '--detailed-exitcode', [CompletionResultType]::ParameterName, 'Exit with 2 when they differ')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;tags' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('--target', '--target', [CompletionResultType]::ParameterName, 'Only these addresses and what lies under them, as in ''prod-*/addon/coredns''; may repeat')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave these addresses as they are; may repeat')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--eks', '--eks', [CompletionResultType]::ParameterName, 'Read only this EKS cluster of the region; may repeat')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'The AWS profile for --region; repeat it for several accounts')
            [CompletionResult]::new('--region', '--region', [CompletionResultType]::ParameterName, 'Read every EKS cluster of this region, with no manifest; may repeat')
            [CompletionResult]::new('--aks', '--aks', [CompletionResultType]::ParameterName, 'Read every AKS cluster of a subscription, or only one, with no manifest; may repeat')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('--detailed-exitcode', '--detailed-exitcode', [CompletionResultType]::ParameterName, 'Exit 2 when a cluster or pool breaks a rule')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;catalog' {
            [CompletionResult]::new('--region', '--region', [CompletionResultType]::ParameterName, 'The region whose catalog to read [default: that of your AWS settings, or us-east-1]')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'The AWS profile to read it with')
            [CompletionResult]::new('--kubernetes', '--kubernetes', [CompletionResultType]::ParameterName, 'Only what this Kubernetes minor runs')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'The version whose service accounts and keys to show: exact, a prefix, or latest [default: default]')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;outdated' {
            [CompletionResult]::new('--kubernetes', '--kubernetes', [CompletionResultType]::ParameterName, 'Say what must be upgraded before the clusters move to this minor')
            [CompletionResult]::new('--update', '--update', [CompletionResultType]::ParameterName, 'Rewrite the manifest''s exact pins to these versions; with --kubernetes, to ones that run on both minors')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('--target', '--target', [CompletionResultType]::ParameterName, 'Only these addresses and what lies under them, as in ''prod-*/addon/coredns''; may repeat')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave these addresses as they are; may repeat')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--eks', '--eks', [CompletionResultType]::ParameterName, 'Read only this EKS cluster of the region; may repeat')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'The AWS profile for --region; repeat it for several accounts')
            [CompletionResult]::new('--region', '--region', [CompletionResultType]::ParameterName, 'Read every EKS cluster of this region, with no manifest; may repeat')
            [CompletionResult]::new('--aks', '--aks', [CompletionResultType]::ParameterName, 'Read every AKS cluster of a subscription, or only one, with no manifest; may repeat')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('--detailed-exitcode', '--detailed-exitcode', [CompletionResultType]::ParameterName, 'Exit with 2 when an add-on or an image has a newer version, something blocks --kubernetes, or --update changed a pin')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;export' {
            [CompletionResult]::new('--stack', '--stack', [CompletionResultType]::ParameterName, 'The stack that the manifest names')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('--target', '--target', [CompletionResultType]::ParameterName, 'Only these addresses and what lies under them, as in ''prod-*/addon/coredns''; may repeat')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave these addresses as they are; may repeat')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only the clusters with these labels, in kubectl''s syntax, as in ''env=prod,ring in (1,2)''')
            [CompletionResult]::new('--eks', '--eks', [CompletionResultType]::ParameterName, 'Read only this EKS cluster of the region; may repeat')
            [CompletionResult]::new('--profile', '--profile', [CompletionResultType]::ParameterName, 'The AWS profile for --region; repeat it for several accounts')
            [CompletionResult]::new('--region', '--region', [CompletionResultType]::ParameterName, 'Read every EKS cluster of this region, with no manifest; may repeat')
            [CompletionResult]::new('--aks', '--aks', [CompletionResultType]::ParameterName, 'Read every AKS cluster of a subscription, or only one, with no manifest; may repeat')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;placements' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;schema' {
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;completions' {
            [CompletionResult]::new('--word', '--word', [CompletionResultType]::ParameterName, 'For the script itself: print the names that complete this word')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;sandbox' {
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('serve', 'serve', [CompletionResultType]::ParameterValue, 'Run the sandbox for other clients, and print the environment that leads them to it')
            [CompletionResult]::new('degrade', 'degrade', [CompletionResultType]::ParameterValue, 'Make the next change of an add-on, a proxy group or a runner set unhealthy')
            [CompletionResult]::new('fail', 'fail', [CompletionResultType]::ParameterValue, 'Make the next change of an add-on fail, or keep the pods of that of another kind from starting')
            [CompletionResult]::new('heal', 'heal', [CompletionResultType]::ParameterValue, 'Undo `degrade` and `fail`, and all that came of them')
            [CompletionResult]::new('upgrade', 'upgrade', [CompletionResultType]::ParameterValue, 'Move EKS clusters to the next Kubernetes minor')
            [CompletionResult]::new('advance', 'advance', [CompletionResultType]::ParameterValue, 'Move the sandbox''s clock on')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'trueup;sandbox;serve' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('--latency', '--latency', [CompletionResultType]::ParameterName, 'Delay every reply by this long')
            [CompletionResult]::new('--rate-limit', '--rate-limit', [CompletionResultType]::ParameterName, 'Answer 429 past this many EKS requests a second')
            [CompletionResult]::new('--operation-time', '--operation-time', [CompletionResultType]::ParameterName, 'How long a create, an update or a delete takes')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the result')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('--ephemeral', '--ephemeral', [CompletionResultType]::ParameterName, 'Keep the state in memory only')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;sandbox;degrade' {
            [CompletionResult]::new('--cluster', '--cluster', [CompletionResultType]::ParameterName, 'Only on the clusters that match; may repeat')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'This version of the add-on, in place of its next change')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('--check', '--check', [CompletionResultType]::ParameterName, 'Leave the add-on ACTIVE, and make this check of the manifest fail')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;sandbox;fail' {
            [CompletionResult]::new('--cluster', '--cluster', [CompletionResultType]::ParameterName, 'Only on the clusters that match; may repeat')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'This version of the add-on, in place of its next change')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;sandbox;heal' {
            [CompletionResult]::new('--cluster', '--cluster', [CompletionResultType]::ParameterName, 'Only on the clusters that match; may repeat')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;sandbox;upgrade' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;sandbox;advance' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'A manifest, a folder of them, or - for standard input; may repeat [default: trueup.yaml]')
            [CompletionResult]::new('--var', '--var', [CompletionResultType]::ParameterName, 'Set a variable; may repeat')
            [CompletionResult]::new('--sandbox', '--sandbox', [CompletionResultType]::ParameterName, 'Use simulated clouds on loopback, with their state in DIR; no real credential is read')
            [CompletionResult]::new('--parallelism', '--parallelism', [CompletionResultType]::ParameterName, 'The most changes under way at once, and the most requests in flight to one account, subscription or cluster')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; NO_COLOR is honoured')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'List every cluster and every event; twice, also log each request')
            [CompletionResult]::new('-q', '-q', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('--quiet', '--quiet', [CompletionResultType]::ParameterName, 'Print no progress')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'trueup;sandbox;help' {
            [CompletionResult]::new('serve', 'serve', [CompletionResultType]::ParameterValue, 'Run the sandbox for other clients, and print the environment that leads them to it')
            [CompletionResult]::new('degrade', 'degrade', [CompletionResultType]::ParameterValue, 'Make the next change of an add-on, a proxy group or a runner set unhealthy')
            [CompletionResult]::new('fail', 'fail', [CompletionResultType]::ParameterValue, 'Make the next change of an add-on fail, or keep the pods of that of another kind from starting')
            [CompletionResult]::new('heal', 'heal', [CompletionResultType]::ParameterValue, 'Undo `degrade` and `fail`, and all that came of them')
            [CompletionResult]::new('upgrade', 'upgrade', [CompletionResultType]::ParameterValue, 'Move EKS clusters to the next Kubernetes minor')
            [CompletionResult]::new('advance', 'advance', [CompletionResultType]::ParameterValue, 'Move the sandbox''s clock on')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'trueup;sandbox;help;serve' {
            break
        }
        'trueup;sandbox;help;degrade' {
            break
        }
        'trueup;sandbox;help;fail' {
            break
        }
        'trueup;sandbox;help;heal' {
            break
        }
        'trueup;sandbox;help;upgrade' {
            break
        }
        'trueup;sandbox;help;advance' {
            break
        }
        'trueup;sandbox;help;help' {
            break
        }
        'trueup;help' {
            [CompletionResult]::new('init', 'init', [CompletionResultType]::ParameterValue, 'Write a first trueup.yaml for all that is in some regions and subscriptions')
            [CompletionResult]::new('plan', 'plan', [CompletionResultType]::ParameterValue, 'Print the changes that would make the fleet match the manifest')
            [CompletionResult]::new('apply', 'apply', [CompletionResultType]::ParameterValue, 'Plan, print, ask, apply, and wait until everything is healthy')
            [CompletionResult]::new('destroy', 'destroy', [CompletionResultType]::ParameterValue, 'Remove what the stack owns, by each resource''s onRemove, and list what stays')
            [CompletionResult]::new('rollback', 'rollback', [CompletionResultType]::ParameterValue, 'Undo the newest change to some resources, at once, and keep the next apply from making it again')
            [CompletionResult]::new('show', 'show', [CompletionResultType]::ParameterValue, 'Print a saved plan, offline')
            [CompletionResult]::new('validate', 'validate', [CompletionResultType]::ParameterValue, 'Check the manifest, offline, and report every error at once')
            [CompletionResult]::new('status', 'status', [CompletionResultType]::ParameterValue, 'Show what is live, the unhealthy first: version, health, and whether it is in sync')
            [CompletionResult]::new('describe', 'describe', [CompletionResultType]::ParameterValue, 'Show all that is known of one resource: settings, owners, health and recent updates')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Show how two clusters differ in versions, configuration and roles')
            [CompletionResult]::new('tags', 'tags', [CompletionResultType]::ParameterValue, 'Show AKS clusters and pools by tag keys, with what breaks the manifest''s rules')
            [CompletionResult]::new('catalog', 'catalog', [CompletionResultType]::ParameterValue, 'List the add-ons that EKS offers, or one add-on''s versions, roles and configuration keys')
            [CompletionResult]::new('outdated', 'outdated', [CompletionResultType]::ParameterValue, 'Compare installed add-on versions with the default and the latest')
            [CompletionResult]::new('export', 'export', [CompletionResultType]::ParameterValue, 'Write a manifest for the add-ons and tags that are live; its plan holds only adoptions')
            [CompletionResult]::new('placements', 'placements', [CompletionResultType]::ParameterValue, 'Show each placement''s clusters and waves, and why each other cluster is out')
            [CompletionResult]::new('schema', 'schema', [CompletionResultType]::ParameterValue, 'Print the manifest''s JSON Schema, for editors')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Print a shell''s completion script')
            [CompletionResult]::new('sandbox', 'sandbox', [CompletionResultType]::ParameterValue, 'Work with the simulated clouds')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'trueup;help;init' {
            break
        }
        'trueup;help;plan' {
            break
        }
        'trueup;help;apply' {
            break
        }
        'trueup;help;destroy' {
            break
        }
        'trueup;help;rollback' {
            break
        }
        'trueup;help;show' {
            break
        }
        'trueup;help;validate' {
            break
        }
        'trueup;help;status' {
            break
        }
        'trueup;help;describe' {
            break
        }
        'trueup;help;diff' {
            break
        }
        'trueup;help;tags' {
            break
        }
        'trueup;help;catalog' {
            break
        }
        'trueup;help;outdated' {
            break
        }
        'trueup;help;export' {
            break
        }
        'trueup;help;placements' {
            break
        }
        'trueup;help;schema' {
            break
        }
        'trueup;help;completions' {
            break
        }
        'trueup;help;sandbox' {
            [CompletionResult]::new('serve', 'serve', [CompletionResultType]::ParameterValue, 'Run the sandbox for other clients, and print the environment that leads them to it')
            [CompletionResult]::new('degrade', 'degrade', [CompletionResultType]::ParameterValue, 'Make the next change of an add-on, a proxy group or a runner set unhealthy')
            [CompletionResult]::new('fail', 'fail', [CompletionResultType]::ParameterValue, 'Make the next change of an add-on fail, or keep the pods of that of another kind from starting')
            [CompletionResult]::new('heal', 'heal', [CompletionResultType]::ParameterValue, 'Undo `degrade` and `fail`, and all that came of them')
            [CompletionResult]::new('upgrade', 'upgrade', [CompletionResultType]::ParameterValue, 'Move EKS clusters to the next Kubernetes minor')
            [CompletionResult]::new('advance', 'advance', [CompletionResultType]::ParameterValue, 'Move the sandbox''s clock on')
            break
        }
        'trueup;help;sandbox;serve' {
            break
        }
        'trueup;help;sandbox;degrade' {
            break
        }
        'trueup;help;sandbox;fail' {
            break
        }
        'trueup;help;sandbox;heal' {
            break
        }
        'trueup;help;sandbox;upgrade' {
            break
        }
        'trueup;help;sandbox;advance' {
            break
        }
        'trueup;help;help' {
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}
