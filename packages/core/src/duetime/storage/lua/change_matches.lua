#!lua flags=allow-oom
-- Cancels, promotes or only lists the delayed jobs with one name and arguments.
-- ARGV: cursors (JSON), queue or '', verb
-- Returns: the cursors that remain (JSON), and each job's due time and ref
--include matches
--include changes
local members, unfinished = next_matches(cjson.decode(ARGV[1]), ARGV[2])
change(ARGV[3], members)
local found = {}
for i, member in ipairs(members) do found[i] = at_of(member) .. ref_of(member) end
return {cjson.encode(unfinished), found}
