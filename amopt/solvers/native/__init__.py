"""amopt's own back end. It uses the problem's structure, and HiGHS where that stalls."""
