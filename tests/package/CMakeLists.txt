optally_pytest(package test_architectures.py test_gpu_check.py test_package.py)
