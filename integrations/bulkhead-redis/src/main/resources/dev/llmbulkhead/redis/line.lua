-- The line has one place for each replica that was denied, oldest first. What the places ahead of a
-- replica need is set aside from it, so whoever frees capacity cannot take it straight back.
--
-- A place is the denied call's need, with the replica's id, a time when it ends, and a kind:
--   WAITING  a call waits for room;
--   CALLED   there is room and the replica has been told, but loses the place if it does not come;
--   NOTED    a call was refused without waiting. This sets nothing aside;
--   KEPT     another was refused while others were served, so room is kept for the next one.

local WAITING, CALLED, NOTED, KEPT = 1, 2, 3, 4
local WAITS_FOR_SLOT, WAITS_FOR_ANYTHING = 1, 2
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

-- What is set aside has a figure for each allowance, and the part of its tokens that is urgent.
local function nothing_aside()
  return {slots = 0, tokens = 0, high_tokens = 0}
end

local function set_aside(aside, place)
  if place.kind ~= NOTED then
    aside.slots, aside.tokens = aside.slots + place.slots, aside.tokens + place.tokens
    aside.high_tokens = aside.high_tokens + place.high * place.tokens
    for i, a in ipairs(allowances) do
      aside[i] = (aside[i] or 0) + min(place[a.meter], a.capacity)
    end
  end
end

-- Returns what keeps a need from fitting: the lacking limits, the wait for quota, and the part of
-- that wait which no refund can shorten. `own` is the replica's record, where that is at hand.
local function obstacles(need, aside, own)
  local lacks, wait = 0, 0
  if need.slots > 0 then
    local ceiling = need.high == 1 and budget or max(0, budget - reserve)
    local shared_by = own and now < recover_by and expected
    if slots + aside.slots >= max_slots or (shared_by and own.slots >= max_slots / shared_by) then
      lacks = SLOT_LACKING
    end
    if tokens + (need.high == 1 and aside.high_tokens or aside.tokens) + need.tokens > ceiling
      or (shared_by and own.tokens > 0 and own.tokens + need.tokens > ceiling / shared_by) then
      lacks = lacks + TOKENS_LACKING
    end
  end
  local sure_wait = 0
  for i, a in ipairs(allowances) do
    if not a.advisory or need.patience == WAITS_FOR_ANYTHING then
      local wanted = min(need[a.meter], a.capacity) + (aside[i] or 0)
      local its_wait, absent = wait_for(a, wanted), spent_by_absent(a)
      wait = max(wait, its_wait, absent > 0 and min(wait_for(a, wanted + absent), recover_by - now) or 0)
      local is_sure = a.meter == REQUESTS or refunds == 0 or slots + tokens == 0
      if is_sure and a.amount > 0 and not a.advisory then
        sure_wait = max(sure_wait, its_wait)
      end
    end
  end
  return lacks, wait, sure_wait
end

-- Like obstacles, for a need of this replica in its turn. An attempt has no turn to wait for: its
-- call holds what the line may be waiting for.
local function own_obstacles(need)
  local aside = nothing_aside()
  local lacks, wait, sure_wait = obstacles(need, aside, me)
  if need.slots == 0 or not line[1] then
    return lacks, wait, sure_wait
  end
  for _, place in ipairs(line) do
    if place.id == ME and place.kind ~= NOTED then
      break
    end
    set_aside(aside, place)
  end
  local lacks_in_turn, wait_in_turn = obstacles(need, aside, me)
  -- A call that is only out of turn is told of the slot, which any queue can wait for.
  if lacks < TOKENS_LACKING and wait == 0 and lacks_in_turn % 2 == SLOT_LACKING then
    return SLOT_LACKING, 0, 0
  end
  return lacks_in_turn, wait_in_turn, sure_wait
end

-- Gives this replica a place for a denied need, and returns whether the call waits there. It keeps
-- the turn of a place that it already has.
local function line_up(need, lacks)
  local index, old = place_of(ME)
  local waits = need.patience == WAITS_FOR_ANYTHING
    or (need.patience == WAITS_FOR_SLOT and lacks % 2 == SLOT_LACKING)
  if waits then
    need.kind, need.ends = WAITING, NEVER
  elseif replicas < 2 or need.slots == 0 or (old and old.kind <= CALLED) then
    return false
  else
    -- Kept room stands idle, so it is kept only within the replica's even share of each limit.
    local keeps = old and (old.kind == KEPT or old.noted_grants < grants)
      and me.slots + 1 <= max_slots / replicas and me.tokens + need.tokens <= budget / replicas
    for _, a in ipairs(allowances) do
      keeps = keeps and (a.advisory or need[a.meter] <= a.capacity / replicas)
    end
    local lasts = keeps and min(max(2 * (now - old.noted_at), SHORTEST_KEEP), LONGEST_KEEP)
    need.kind, need.ends = keeps and KEPT or NOTED, now + (lasts or NOTE_LASTS)
  end
  if old and old.kind == NOTED then
    table.remove(line, index)
    index = nil
  end
  need.id, need.knows_wait, need.noted_at, need.noted_grants = ME, lacks == 0 and 1 or 0, now, grants
  line[index or #line + 1] = need
  return waits
end

-- Tells each waiting replica that now fits, and returns whether this one still has to wait.
local function call_up()
  local aside, must_wait = nothing_aside(), false
  for _, place in ipairs(line) do
    local mine = place.id == ME
    -- While replicas are held to their shares, only each one's own exchange knows if it fits.
    if place.kind <= CALLED and (mine or (place.kind == WAITING and now >= recover_by)) then
      local lacks, wait = obstacles(place, place.slots > 0 and aside or {}, mine and me)
      -- One that comes to lack only quota is called too, to learn how long that will take.
      if lacks % 2 == SLOT_LACKING or (place.patience == WAITS_FOR_ANYTHING
        and (lacks > 0 or (wait > 0 and place.knows_wait == 1))) then
        must_wait = must_wait or mine
      elseif place.kind == WAITING then
        place.kind, place.ends = CALLED, now + TIME_TO_COME
        if not mine then
          redis.pcall('PUBLISH', KEY, place.id)
        end
      end
    end
    set_aside(aside, place)
  end
  return must_wait
end

