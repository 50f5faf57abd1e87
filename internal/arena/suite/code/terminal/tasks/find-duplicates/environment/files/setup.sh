set -e
mkdir -p sample/2025 'sample/old copy'
echo budget | tee sample/2025/budget.txt >'sample/old copy/budget (1).txt'
echo minutes >sample/minutes.txt
