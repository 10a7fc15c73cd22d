
    $before = @($commandAst.CommandElements | Where-Object { $_.Extent.EndOffset -lt $cursorPosition } |
        Select-Object -Skip 1 | ForEach-Object { $_.Extent.Text.Trim("'", '"') })
    $names = @(& trueup completions powershell "--word=$wordToComplete" '--' @before 2>$null)
    if ($names.Count -gt 0) {
        return $names | ForEach-Object { [CompletionResult]::new($_) }
    }
