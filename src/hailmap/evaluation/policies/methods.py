"""The methods of a replay: their names in `results.csv`, and on the page."""

ADVICE = "wait"
ALONE = "wait, not spread"
EARNINGS = "earnings"
HABIT = "habit"
TABLE = "tuned table"
REAL = "drivers"
LABELS = {
    ADVICE: "hailmap's advice",
    EARNINGS: "hailmap's advice for earnings",
    ALONE: "hailmap without spreading",
    TABLE: "A tuned table of past rates",
    "busiest": "Go to the busiest area",
    "random": "Cruise at random",
    "stay": "Wait at the drop-off",
    HABIT: "No advice: drivers' habit",
    REAL: "The real cabs",
}
