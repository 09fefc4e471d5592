#!lua flags=allow-oom
-- Cancels, promotes or only lists the delayed jobs with one name and arguments.
-- ARGV: cursors (JSON), queue or '', verb, the sweep's token
-- Returns: the cursors that remain (JSON), and each job's due time and ref
--include matches
--include changes
--include sweep
local members, unfinished = next_matches(cjson.decode(ARGV[1]), ARGV[2])
if ARGV[3] == 'promote' then members = not_yet_swept(members, ARGV[4], next(unfinished) == nil) end
change(ARGV[3], members)
local found = {}
for i, member in ipairs(members) do found[i] = at_of(member) .. ref_of(member) end
return {cjson.encode(unfinished), found}
