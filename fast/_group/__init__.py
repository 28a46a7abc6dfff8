"""The group lasso, which MGSDA and MSDA both are.

| file | job |
|---|---|
| `problem`, `working_set` | the problem on all the features, and on a few of them |
| `optimality` | how far an answer is from the optimality conditions |
| `path`, `stage`, `knots` | following the path in stages |
| `screening`, `bounds` | checking the features that a stage has left out |
| `rows`, `hessian`, `anderson` | the quickest solver, for a fine grid on wide data |
| `splitting` | the general solver |
| `factors` | the factorisation that `hessian` and `splitting` share |
| `exact`, `newton`, `wide_ridge` | the slow and sure solvers, for one μ at a time |
| `residuals`, `copies` | columns that other columns span, or repeat |
"""
