-- One step through the delayed jobs that match.
-- `cursors` maps each match to how far its `alike` hash has been read; those with more remain.
--include delayed
local function next_matches(cursors, queue)
  local members, unfinished = {}, {}
  local function consider(at, ref)
    local member = member_at(at, ref)
    if member and (queue == '' or queue_of(member) == queue) then members[#members + 1] = member end
  end
  for alike, cursor in pairs(cursors) do
    local place = cursor == '0' and redis.call('HGET', keys.due_index, alike)
    if place then consider(sub(place, 1, 13), sub(place, 14) .. alike) end
    local scan = redis.call('HSCAN', keys.due_alike .. alike, cursor, 'COUNT', 200)
    for i = 1, #scan[2], 2 do consider(scan[2][i + 1], scan[2][i] .. alike) end
    if scan[1] ~= '0' then unfinished[alike] = scan[1] end
  end
  return members, unfinished
end
