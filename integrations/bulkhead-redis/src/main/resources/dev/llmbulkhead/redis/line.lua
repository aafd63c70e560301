-- The line has one place for each replica that was denied, oldest first. What the places ahead of a
-- replica need is set aside from it, so whoever frees capacity cannot take it straight back.
--
-- A place is the denied call's need, with the replica's id, a time when it ends, and a kind:
--   WAITING  a call waits for room;
--   CALLED   there is room and the replica has been told, but loses the place if it does not come;
--   NOTED    a call was refused without waiting. This sets nothing aside;
--   KEPT     another was refused while others were served, so room is kept for the next one.

local WAITING, CALLED, NOTED, KEPT = 1, 2, 3, 4
local SLOT_LACKING, TOKENS_LACKING = 1, 2
local REQUESTS = 1
local TIME_TO_COME, SHORTEST_KEEP, LONGEST_KEEP, NOTE_LASTS = 2e6, 1e6, 5e6, 60e6

local function place_of(id)
  for i = 1, #line do
    if line[i].id == id then
      return i, line[i]
    end
  end
end

-- Returns what keeps a need from fitting: the lacking limits, the wait for quota, and the part of
-- that wait which no refund can shorten. Only the first `ahead` places count; `own` is the
-- replica's record, where that is at hand.
local function obstacles(need, ahead, own)
  local aside_slots, aside_tokens, lacks, wait = 0, 0, 0, max(0, paused_until - now)
  for i = 1, ahead do
    local place = line[i]
    if place.kind ~= NOTED then
      aside_slots = aside_slots + place.slots
      aside_tokens = aside_tokens + ((place.high or not need.high) and place.tokens or 0)
    end
  end
  if need.slots > 0 then
    local ceiling = need.high and budget or max(0, budget - reserve)
    local shared_by = own and now < recover_by and expected
    if slots + aside_slots >= max_slots or (shared_by and own.slots >= max_slots / shared_by) then
      lacks = SLOT_LACKING
    end
    if tokens + aside_tokens + need.tokens > ceiling
      or (shared_by and own.tokens > 0 and own.tokens + need.tokens > ceiling / shared_by) then
      lacks = lacks + TOKENS_LACKING
    end
  end
  local sure_wait = wait
  for _, a in ipairs(allowances) do
    local wanted = min(need.cost[a.meter], a.capacity)
    for i = 1, ahead do
      if line[i].kind ~= NOTED then
        wanted = wanted + min(line[i].cost[a.meter], a.capacity)
      end
    end
    local its_wait = wait_for(a, wanted)
    wait = max(wait, its_wait)
    if a.amount > 0 and (a.meter == REQUESTS or refunds == 0 or slots + tokens == 0) then
      sure_wait = max(sure_wait, its_wait)
    end
  end
  return lacks, wait, sure_wait
end

-- Gives this replica a place for a denied need. It keeps the turn of a place that it already has.
local function line_up(need, waits)
  local index, old = place_of(ME)
  if waits then
    need.kind, need.ends = WAITING, NEVER
  elseif replicas < 2 or need.slots == 0 or (old and old.kind <= CALLED) then
    return
  else
    -- Kept room stands idle, so it is kept only within the replica's even share of each limit.
    local keeps = old and (old.kind == KEPT or old.grants < grants)
      and me.slots + 1 <= max_slots / replicas and me.tokens + need.tokens <= budget / replicas
    for _, a in ipairs(allowances) do
      keeps = keeps and need.cost[a.meter] <= a.capacity / replicas
    end
    need.kind, need.grants, need.at = keeps and KEPT or NOTED, grants, now
    need.ends = now + (keeps and min(max(2 * (now - old.at), SHORTEST_KEEP), LONGEST_KEEP) or NOTE_LASTS)
  end
  if old and old.kind == NOTED then
    table.remove(line, index)
    index = nil
  end
  need.id = ME
  line[index or #line + 1] = need
end

-- Tells each waiting replica that now fits, and returns whether this one still has to wait.
local function call_up()
  local must_wait = false
  for i, place in ipairs(line) do
    local mine = place.id == ME
    -- While replicas are held to their shares, only each one's own exchange knows if it fits.
    if place.kind <= CALLED and (mine or (place.kind == WAITING and now >= recover_by)) then
      local lacks, wait = obstacles(place, place.slots > 0 and i - 1 or 0, mine and me)
      -- One that comes to lack only quota is called too, to learn how long that will take.
      if lacks % 2 == SLOT_LACKING
        or (not place.slot_only and (lacks > 0 or (wait > 0 and place.knows_wait))) then
        must_wait = must_wait or mine
      elseif place.kind == WAITING then
        place.kind, place.ends = CALLED, now + TIME_TO_COME
        if not mine then
          redis.pcall('PUBLISH', KEY, place.id)
        end
      end
    end
  end
  return must_wait
end

for i = #line, 1, -1 do
  if line[i].ends <= now then
    table.remove(line, i)
  end
end

