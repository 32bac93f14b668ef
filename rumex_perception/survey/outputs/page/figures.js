// Recall and precision, from the checked frames alone. The gallery's plants are no random sample.
function tallyOf(frames, checks, review) {
  const tally = { frames: 0, found: 0, missed: 0, other: 0 };
  checks.states.forEach(({ checked, taps }, number) => {
    if (!checked) return;
    tally.frames += 1;
    tally.missed += taps.length;
    for (const { plant, inside } of frames[number].plants) {
      const role = roleOf(plant, review);
      if (inside && role) tally[role] += 1;
    }
  });
  return tally;
}

// A dock that is on the map only by the user's mark was missed, and a false plant stays false.
function roleOf(plant, review) {
  const verdict = review.verdicts.get(plant.id);
  if (plant.found) return verdict === "not dock" ? "other" : "found";
  return verdict === "dock" ? "missed" : null;
}

// The shares are rounded down, so that "10 in 10" means every one.
function sentenceOf({ frames, found, missed, other }) {
  const [docks, listed] = [found + missed, found + other];
  if (!frames) return "Check some frames to learn how many docks this survey finds.";
  if (!docks && !listed) return "No dock in the checked frames yet.";
  const recall = docks
    ? `Finds ${Math.floor((100 * found) / docks)}% of docks (${wilson(found, docks)})`
    : "No dock in the checked frames yet";
  return listed ? `${recall}, and ${Math.floor((10 * found) / listed)} in 10 of its plants are dock.` : `${recall}.`;
}

function evidenceOf({ frames, found, missed, other }) {
  if (!frames) return "";
  const counts = `In ${frames} checked ${frames === 1 ? "frame" : "frames"}: ${found} found, ${missed} missed, ${other} not dock.`;
  const precision = found + other ? ` Of its plants, ${wilson(found, found + other)}% are dock.` : "";
  return found + missed + other ? `${counts}${precision} Ranges are 95% intervals.` : counts;
}

// Wilson's 95% score interval, in percent.
function wilson(hits, count) {
  const z = 1.96;
  const middle = hits + (z * z) / 2;
  const spread = z * Math.sqrt((hits * (count - hits)) / count + (z * z) / 4);
  return [middle - spread, middle + spread].map((end) => Math.round(Math.abs(100 * end) / (count + z * z))).join(" to ");
}
