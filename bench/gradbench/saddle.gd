# A saddle point, by a descent that is differentiated through an ascent. An export's name gives the
# mode of the outer, and then that of the inner.

import "descent.gd"

fn payoff(x, y) = sum(x^2) - sum(y^2)
fn best_reply(mode, x, start) = descend(mode, fn(y) = -payoff(x, y), start)

fn saddle(outer, inner, start) {
    x = descend(outer, fn(x) = payoff(x, best_reply(inner, x, start)), start)
    return concat([x, best_reply(outer, x, start)])
}

export fn ff(start: f64[2]) -> f64[4] = saddle(forward, forward, start)
export fn fr(start: f64[2]) -> f64[4] = saddle(forward, reverse, start)
export fn rf(start: f64[2]) -> f64[4] = saddle(reverse, forward, start)
export fn rr(start: f64[2]) -> f64[4] = saddle(reverse, reverse, start)
