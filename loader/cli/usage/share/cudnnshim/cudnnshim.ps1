# Completion of cudnnshim for PowerShell. In $PROFILE:
#   cudnnshim completions powershell | Out-String | Invoke-Expression
Register-ArgumentCompleter -Native -CommandName cudnnshim, cudnnshim.exe -ScriptBlock {
    param($typed, $command, $cursor)
    $words = @($command.CommandElements | Select-Object -Skip 1 |
        Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object { $_.Extent.Text })
    & $command.GetCommandName() __complete @words ":$typed" | ForEach-Object {
        $word, $meaning = $_ -split "`t"
        [Management.Automation.CompletionResult]::new($word, $word, 'ParameterValue', $meaning)
    }
}
