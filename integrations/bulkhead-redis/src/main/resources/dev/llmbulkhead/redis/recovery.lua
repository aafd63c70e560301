-- How spending comes back from replicas that were out of step, and how a reset keeps it away.
--
-- Each replica remembers all that a lost hash had booked. The first one back restores it, so the
-- quota is never open meanwhile, and later ones add only what they know beyond that. The field
-- `restored` has how much that came to for each allowance.

local function reset_quota(time)
  for _, a in ipairs(allowances) do
    a.spent, a.slices = 0, a.slices and ''
  end
  reset_at, paused_until = time, 0
  redis.call('HDEL', KEY, 'pauses', 'restored')
end

-- `known` has each allowance's charges, oldest first, as pairs of an age and a sum.
local function restore(known)
  local restored = read_table('restored')
  for _, a in ipairs(allowances) do
    local total, slices, before = 0, {}, restored[a.name]
    for i, charge in ipairs(known[a.name] or {}) do
      total, slices[i] = total + charge[2], pack(SLICE, now - charge[1], now - charge[1], charge[2])
    end
    if a.slices and not before and a.spent + total <= most_spent(a) then
      a.spent, a.slices = a.spent + total, table.concat(slices) .. a.slices
    else
      book(a, max(0, total - (before or 0)), 0)
    end
    restored[a.name] = max(total, before or 0)
  end
  redis.call('HSET', KEY, 'restored', cmsgpack.pack(restored))
end

-- Books what a joining or leaving replica knows to be spent and we do not. Returns whether all
-- that it knows is from before a reset.
local function catch_up(joining, leaves)
  if joining.reset_at > reset_at then
    -- The reset was lost. A copy from before it, or what others have restored, is out of date.
    if generation < joining.reset_at or redis.call('HGET', KEY, 'restored') then
      reset_quota(joining.reset_at)
    end
    reset_at = joining.reset_at
  end
  local missed_reset = joining.reset_at < reset_at and not joining.resets
  if missed_reset and (joining.generation > 0 or now - joining.alone_for < reset_at) then
    return true
  end
  if not me and joining.generation > 0 and joining.generation ~= generation then
    restore(joining.known)
  end
  -- The replica's own spending counts as far as it has not come back by now.
  local heard = me and me.spent or joining.heard
  for _, a in ipairs(allowances) do
    local unheard = joining.spent[a.meter] - heard[a.meter]
    book(a, min(unheard, joining.owed[a.name] or (leaves and NEVER or 0)), 0)
  end
end

-- Returns what replicas that are not back yet may be spending of an allowance, by their shares.
local function spent_by_absent(a)
  local restored = now < recover_by and read_table('restored')[a.name]
  return restored and max(0, a.capacity - restored) * max(0, expected - replicas) / expected or 0
end

